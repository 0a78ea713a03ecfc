// The statements of one GPU thread: straight-line code, with its loads issued early and together.
#pragma once

#include <span>

#include "compiler/codegen/gpu/accesses.h"
#include "compiler/codegen/scalar_printer.h"

namespace camber::codegen {

// Loads from this source read the sums that a block's threads have put in shared memory.
inline constexpr ir::NodeId kPartialSums = -3;

struct Storage {
  std::string pointer;
  DType type = DType::F32;
  int64_t size = 0;  // in elements
};

struct Assignment {
  ir::Index offset;
  std::string value;
};

class ThreadPrinter : public ScalarPrinter {
 public:
  using ScalarPrinter::print;
  using ScalarPrinter::ScalarPrinter;

  // For what the kernel itself writes. Any other source is a parameter that it only reads.
  void place(ir::NodeId id, Storage storage) { placed_[id] = std::move(storage); }

  // The form of `expr` to load and print. Loads that are prepared before any of them is issued share vectors.
  ir::Expr prepared(const ir::Expr& expr);

  // Issue the loads that need no other value. Only those of constants may come before the wait for earlier kernels.
  void load_constants(std::span<const ir::Expr> exprs) { load_early(exprs, true); }
  void load_all(std::span<const ir::Expr> exprs) { load_early(exprs, false); }

  std::string print(const ir::Expr& expr) override;
  std::string print_float16(const ir::Expr& expr);
  std::string spell_operation(ir::Op op, DType type, const std::vector<std::string>& arguments) const;

  void store(ir::NodeId target, std::span<const Assignment> assignments);

  // Write `body` once for each position of `axis`, or only where `condition` holds.
  void loop(int axis, int64_t extent, const std::function<void()>& body, std::string_view also_while = "");
  void when(const ir::Expr& condition, const std::function<void()>& body);

 protected:
  std::string print_atom(const ir::Atom& atom, const ir::Index& sum) override;

 private:
  Storage storage_of(ir::NodeId id) const;
  std::string address_of(const Access& access, int64_t lane);
  std::string print_stored(const Access& access);
  void load_early(std::span<const ir::Expr> exprs, bool only_constants);

  std::map<ir::NodeId, Storage> placed_;
  VectorFinder vectors_;
};

}  // namespace camber::codegen
