// ONNX's element types that the graph lacks: bfloat16, floats of 8 and 4 bits, and integers of 4 and 2.
//
// The graph holds their numbers in float32, int8 or uint8. The importer remembers which values stand for such a type,
// since CastLike and QuantizeLinear take their result's type from an input.
#pragma once

#include <string_view>

#include "compiler/ir/builder.h"

namespace camber::onnx {

struct NarrowType {
  // What a float has besides numbers.
  enum class Specials : uint8_t {
    None,
    Ieee,          // infinities and NaNs
    NanAtTop,      // all ones, of either sign
    NanForNoZero,  // in the place of negative zero
  };

  int64_t code = 0;  // ONNX's
  std::string_view name;
  int bits = 0;
  DType held_in = DType::F32;
  int fraction_bits = 0;
  int bias = 0;
  double largest = 0;
  Specials specials = Specials::None;

  // float8_e8m0fnu, which has no sign and no zero.
  bool is_exponent_alone() const { return is_float(held_in) && fraction_bits == 0; }
  double least_integer() const { return is_unsigned(held_in) ? 0 : -largest - 1; }
  double number_for(uint32_t pattern) const;
};

inline constexpr int64_t kBfloat16 = 16;

// Null for any other code.
const NarrowType* narrow_type(int64_t code);

struct Rounding {
  bool saturates = true;         // concerns floats of 8 bits
  std::string_view mode = "up";  // concerns an exponent alone: "up", "down" or "nearest"
};

// What a Cast to `type` gives.
ir::Expr converted(const ir::Expr& x, const NarrowType& type, const Rounding& rounding = {});

// The nearest number of an IEEE format, ties going to even.
ir::Expr rounded_to(const ir::Expr& x, int fraction_bits, int greatest_exponent);

}  // namespace camber::onnx
