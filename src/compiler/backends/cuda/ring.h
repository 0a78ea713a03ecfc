// Slices of operands on their way into shared memory, laid out as kernels/slices.h says.
//
// The stages of the pipeline are a ring. While the warps work on one, the copies into all the others are under way.
#pragma once

#include "compiler/backends/gpu/block_matmul.h"

namespace camber::codegen::gpu {

inline constexpr int64_t kSliceDepth = 64;
inline constexpr int64_t kPanelRowBytes = 128;
inline constexpr int64_t kRowsCopiedTogether = 32;  // by a block, so an operand has a multiple of them
inline constexpr int64_t kWarpsInGroup = 4;

inline int64_t slice_bytes(DType type, int64_t rows) {
  return rows * kSliceDepth * static_cast<int64_t>(size_of(type));
}

struct StagedOperand {
  // A resident one has a single slice, for all trips.
  enum class Kind : uint8_t { Computed, Constant, Resident };

  DType type = DType::F16;
  int64_t rows = 0;
  Kind kind = Kind::Computed;

  // Ready to print. The term is counted within the slice.
  std::function<ir::Expr(const ir::Index& slice, const ir::Index& row, const BlockMatMul::InRun& term)> element;
};

class Ring {
 public:
  // `product` is the type in kernels/ that multiplies the slices.
  Ring(const Site& site, NodeOutput& output, std::vector<StagedOperand> operands, ir::Size slices, std::string product);

  int64_t bytes() const { return resident_bytes() + std::min(stages_, slices_.bound()) * stage_bytes(); }
  ir::Index slice() const { return ir::Index::axis(kInnerAxis, slices_); }

  // Of the slice that is being worked on.
  std::string address_of(size_t operand, const ir::Index& row) const;

  // Starts the first copies, and between those of constants and the rest, waits for the kernels before.
  void fill(const ir::Size& blocks);

  // The next copies are issued between the two parts of each trip's work.
  void loop(const std::function<void()>& start, const std::function<void()>& finish);

 private:
  // A vector that cannot be copied as it is, and so passes through registers.
  struct Computed {
    std::string address;
    DType type;
    std::vector<ir::Expr> elements;
  };

  // The resident operands lie before the stages.
  int64_t bytes_before(size_t operand, bool resident) const;
  int64_t resident_bytes() const { return bytes_before(operands_.size(), true); }
  int64_t stage_bytes() const { return bytes_before(operands_.size(), false); }
  ir::Index start_of(size_t operand, const ir::Index& slice) const;

  bool is_resident(size_t operand) const { return operands_[operand].kind == StagedOperand::Kind::Resident; }
  void start_copies(size_t operand, const ir::Index& slice, std::vector<Computed>& computed);
  void store(const std::vector<Computed>& vectors);

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  std::vector<StagedOperand> operands_;
  ir::Size slices_;
  std::string product_;
  int64_t stages_;
};

}  // namespace camber::codegen::gpu
