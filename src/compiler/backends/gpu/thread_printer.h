// The statements of one GPU thread: straight-line code, with its loads issued early and together.
#pragma once

#include <span>

#include "compiler/backends/gpu/dialect.h"
#include "compiler/backends/gpu/texels.h"
#include "compiler/emit/scalar_printer.h"
#include "compiler/schedule/schedule.h"

namespace camber::codegen {

// Loads from this source read the shared memory in which a block's threads pass each other values.
inline constexpr ir::NodeId kScratch = -3;

struct Assignment {
  ir::Index offset;
  std::string value;
};

class ThreadPrinter : public ScalarPrinter {
 public:
  using ScalarPrinter::print;

  ThreadPrinter(const Schedule& schedule, SourceWriter& out, const Dialect& dialect)
      : ScalarPrinter(*schedule.graph, out), schedule_(schedule), dialect_(dialect), images_(schedule.images) {}

  // For what the kernel itself writes. Any other source is a parameter that it only reads.
  void place(ir::NodeId id, Storage storage) { placed_[id] = std::move(storage); }
  Storage storage_of(ir::NodeId id) const;

  // Declares kScratch, and gives its size in bytes.
  int64_t declare_scratch(DType type, int64_t count);

  // The form of `expr` to load and print. Loads that are prepared before any of them is issued share vectors.
  ir::Expr prepared(const ir::Expr& expr);

  // Issue the loads that need no other value. Only those of constants may come before the wait for earlier kernels.
  void load_constants(std::span<const ir::Expr> exprs) {
    if (dialect_.starts_early()) load_early(exprs, true);
  }
  void load_all(std::span<const ir::Expr> exprs) { load_early(exprs, false); }

  std::string print(const ir::Expr& expr) override;
  std::string print_float16(const ir::Expr& expr);  // its bits, for tensor cores
  bool has_printed_float64() const { return has_printed_float64_; }

  // The address and the condition of an asynchronous copy, if the elements are one whole vector of this type in memory.
  std::optional<std::string> print_copy_source(std::span<const ir::Expr> elements, DType type);
  bool has_copied(ir::NodeId source) const { return copied_.contains(source); }

  void store(ir::NodeId target, std::span<const Assignment> assignments);

  // Write `body` once for each position of `axis`, or only where `condition` holds.
  void loop(int axis, const ir::Size& extent, const std::function<void()>& body, std::string_view also_while = "");
  void rolled_loop(int axis, const ir::Size& extent, const std::function<void()>& body,
                   std::string_view also_while = "");
  void unrolled_loop(int axis, const ir::Size& extent, int64_t times, const std::function<void()>& body,
                     std::string_view also_while = "");
  void when(const ir::Expr& condition, const std::function<void()>& body);

 protected:
  std::string print_atom(const ir::Atom& atom, const ir::Index& sum) override;

 private:
  Storage named_storage_of(ir::NodeId id);
  std::string print_size_as(std::string_view type, const ir::Size& size);
  std::string print_value(const ir::Expr& expr);
  std::string print_guards(const std::vector<ir::Expr>& guards);
  std::string print_texel_lane(const Access& access);
  std::string address_of(const Access& access, int64_t lane);
  std::string print_stored(const Access& access);
  std::string shadow_of(ir::NodeId id);
  void store_in_shadow(ir::NodeId target, std::span<const Assignment> assignments);
  void load_early(std::span<const ir::Expr> exprs, bool only_constants);

  const Schedule& schedule_;
  const Dialect& dialect_;
  const Images& images_;
  std::map<ir::NodeId, Storage> placed_;
  VectorFinder vectors_;
  std::set<ir::NodeId> copied_;
  bool has_printed_float64_ = false;
};

}  // namespace camber::codegen
