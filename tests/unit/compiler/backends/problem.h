// A seeded graph that is compiled for every target that this machine runs, and compared with the interpreter.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "compiler/ir/builder.h"
#include "compiler/targets.h"

namespace camber::testing {

// Seeds 0 and up; CAMBER_TEST_SEEDS says how many.
::testing::internal::ParamGenerator<int> seeds();

// CAMBER_TEST_TARGET, which then takes the place of the CPU's targets.
std::optional<std::string> gpu_target();

std::vector<std::string> targets_under_test();

// The same, and their forms with an extension that can be run here.
std::vector<ResolvedTarget> variants_under_test();

// The plainest of them that has what a row needs.
std::optional<std::string> variant_for(const codegen::MicroKernel& row);

class Problem {
 public:
  explicit Problem(int seed) : random_(seed) {}

  int64_t between(int64_t least, int64_t most) { return least + static_cast<int64_t>(random_() % (most - least + 1)); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  std::vector<int> permutation(int rank);

  ir::Graph& graph() { return model_.graph; }
  ir::Value input(const Tensor& data);
  ir::Value input(const Shape& shape, DType type = DType::F32) { return input(random_tensor(type, shape, 1)); }
  // Float16 or float32.
  ir::Value weights(const Shape& shape, double scale = 1);
  void output(const ir::Value& value, const std::string& description = "");

  // The outputs from each target. Also checks that three threads give the same bits as one.
  std::map<std::string, std::vector<Tensor>> run_everywhere(Precision precision = Precision::Exact);
  std::vector<Tensor> expected() const;
  void expect_agreement(double tolerance = 2e-5, Precision precision = Precision::Exact);

  // It compiles nothing. A target with an extension that the graph cannot use gets the schedule of the plain one.
  codegen::Schedule schedule_for(const std::string& target, Precision precision = Precision::Exact) const;

  // Of the last compilation's kernels, how many have this family.
  int64_t launches_of(std::string_view family) const;
  const std::vector<Launch>& launches() const { return compiled_.launches; }

  std::string preferred_kernel;  // as in CompileOptions

 private:
  Tensor random_tensor(DType type, const Shape& shape, double scale);

  std::mt19937_64 random_;
  Model model_;
  std::vector<Tensor> inputs_;
  Variant compiled_;
};

int64_t nodes_taken_by(std::string_view kernel, const codegen::Schedule& schedule);

// A random activation, per-channel scale or residual sum, or nothing.
ir::Value with_random_epilogue(Problem& problem, const ir::Value& x);

// A quantised layer's activations, and its weights, which lie within `largest` of zero.
ir::Value centred_bytes(Problem& problem, const ir::Value& bytes);
ir::Value whole_weights(Problem& problem, const Shape& shape, int64_t largest);

// Queries are [images, heads, tokens, depth]. It may have a bias, or a mask that hides some queries from every key.
ir::Value random_attention(Problem& problem, const Shape& queries, int64_t keys, int64_t columns);

// A tensor of this shape that comes through a random view, conversion or concatenation, or directly.
ir::Value random_operand(Problem& problem, const Shape& shape);

}  // namespace camber::testing
