// Expressions as statements on float vectors, whose lanes are the positions along kLaneAxis.
//
// What does not change along the lanes is computed once, and what has no vector form is computed lane by lane. So any
// expression can be printed, and the common ones are fast.
#pragma once

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

// `expr`, with its accumulator read from the lanes of the vector `acc`.
ir::Expr with_vector_accumulator(const ir::Expr& expr, const ir::Index& lane);

class VectorPrinter {
 public:
  // `lanes` spells a Lanes<N> or a SomeLanes of at most `lane_count` lanes.
  VectorPrinter(ScalarPrinter& scalars, int64_t lane_count, std::string lanes)
      : scalars_(scalars), out_(scalars.out()), lane_count_(lane_count), lanes_(std::move(lanes)) {}

  // A Vec for a float32 expression, a Mask for a bool one.
  std::string print(const ir::Expr& expr);

  // Stores an expression of any type.
  void store(const std::string& pointer, const ir::Index& offset, const ir::Expr& value);

 private:
  std::string print_varying(const ir::Expr& expr);
  std::optional<std::string> print_load(const ir::Expr& read);
  std::optional<std::string> print_operation(const ir::Expr& expr);
  void for_each_lane(const std::function<void()>& body);

  ScalarPrinter& scalars_;
  SourceWriter& out_;
  int64_t lane_count_;
  std::string lanes_;
};

}  // namespace camber::codegen
