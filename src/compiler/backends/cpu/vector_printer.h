// Expressions as statements on float vectors, whose lanes are the positions along kLaneAxis.
//
// What does not change along the lanes is computed once, and what has no vector form is computed lane by lane. So any
// expression can be printed, and the common ones are fast.
#pragma once

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

// `expr`, with its accumulator read from the lanes of the vector `acc`.
ir::Expr with_vector_accumulator(const ir::Expr& expr, const ir::Index& lane);

// Whether any float32 in it changes from one position to another.
bool computes_in_floats(const ir::Expr& expr);

// Whether there are vectors of it. Integers of 8 and 16 bits are held in float32.
inline bool has_lanes(DType type) {
  return type == DType::F32 || type == DType::I32 || (is_integer(type) && size_of(type) <= 2);
}

class VectorPrinter {
 public:
  // `lanes` spells a Lanes<N> or a SomeLanes of at most `lane_count` lanes.
  VectorPrinter(ScalarPrinter& scalars, int64_t lane_count, std::string lanes)
      : scalars_(scalars), out_(scalars.out()), lane_count_(lane_count), lanes_(std::move(lanes)) {}

  // A Mask for a bool or int32 expression, and a Vec for any other that has lanes.
  std::string print(const ir::Expr& expr);

  // Stores an expression of any type.
  void store(const std::string& pointer, const ir::Index& offset, const ir::Expr& value);

 private:
  std::string print_varying(const ir::Expr& expr);
  std::optional<std::string> print_load(const ir::Expr& read, DType wanted);
  std::optional<std::string> print_cast(const ir::Expr& cast);
  std::optional<std::string> print_operation(const ir::Expr& expr);
  void for_each_lane(const std::function<void()>& body);

  ScalarPrinter& scalars_;
  SourceWriter& out_;
  int64_t lane_count_;
  std::string lanes_;
};

}  // namespace camber::codegen
