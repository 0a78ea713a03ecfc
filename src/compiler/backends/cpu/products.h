// What a register tile needs to know of the instruction that it multiplies with.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

struct Products {
  enum class Form : uint8_t {
    Lanes,       // each lane multiplies one word of activations by one of weights
    Saturating,  // the same, for weights that are small enough; the excess follows the panels
    Blocks,      // two rows by two columns, as in kernels/i8mm.h
    Matrices,    // as in kernels/amx.h
    Halves,      // eight columns by eight terms of float16, as in kernels/halves.h
  };

  std::string_view name;  // in kernels/, unless they are plain floats
  DType activations = DType::F32;
  int64_t terms = 1;  // of the depth that one instruction takes, so that channels are padded to a multiple
  Form form = Form::Lanes;
  int64_t temporaries = 0;  // registers

  // Both operands are packed in words of 32 bits.
  int64_t terms_in_word() const { return static_cast<int64_t>(sizeof(float) / size_of(activations)); }
  ir::Size words(const ir::Size& channels) const { return divide_up(channels, terms) * (terms / terms_in_word()); }

  // The terms that a contraction takes, for each one that it has.
  double padding_of(const ir::Node& node) const {
    const int64_t channels = node.operands[1].domain[node.is<ir::MatMul>() ? 0 : 1];
    return static_cast<double>(round_up(channels, terms)) / static_cast<double>(channels);
  }
};

inline constexpr Products kPairProducts = {"PairProducts", DType::I16, 2, Products::Form::Lanes, 1};

// Of the micro-kernel that the node has been given.
const Products& products_of(const Site& site);

}  // namespace camber::codegen::cpu
