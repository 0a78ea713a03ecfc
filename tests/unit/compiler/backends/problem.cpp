#include "compiler/backends/problem.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "artifact/cpu_targets.h"
#include "artifact/reader.h"
#include "base/os/process.h"
#include "compiler/compile.h"
#include "compiler/ir/interpreter.h"
#include "compiler/schedule/variations.h"
#include "compiler/schedules.h"
#include "io/arrays/npz.h"
#include "runtime/session.h"

namespace camber::testing {

using namespace ir;

namespace {

// If this names a camber program that runs AArch64 artifacts, that is the one target.
const char* aarch64_program() { return std::getenv("CAMBER_TEST_AARCH64"); }

// What stands in for `camber run`, where this process cannot run the target itself.
const char* runner() { return aarch64_program() != nullptr ? aarch64_program() : std::getenv("CAMBER_TEST_RUNNER"); }

std::vector<Tensor> run_elsewhere(const Path& artifact, const LoadOptions& options, const std::vector<Tensor>& inputs) {
  const Path given = artifact.parent_path() / "inputs.npz";
  const Path taken = artifact.parent_path() / "outputs.npz";
  std::vector<NamedTensor> arrays;
  for (const Tensor& input : inputs) arrays.push_back({formatted("arr_{}", arrays.size()), input});
  write_npz(given, arrays);
  const ProcessResult result = run_process({runner(), "run", artifact, "--inputs", given, "--outputs", taken,
                                            "--threads", std::to_string(options.threads), "--target", options.target});
  if (!result.succeeded) throw std::runtime_error(result.output);
  std::vector<Tensor> outputs;
  for (const NamedTensor& array : read_npz(taken)) outputs.push_back(array.tensor);
  return outputs;
}

std::vector<Tensor> run(const Path& artifact, const LoadOptions& options, const std::vector<Tensor>& inputs) {
  if (runner() != nullptr) return run_elsewhere(artifact, options, inputs);
  Session session(artifact, options);
  std::vector<InputBuffer> input_buffers;
  for (const Tensor& input : inputs) input_buffers.push_back({input.bytes().data(), input.bytes().size()});
  std::vector<OutputBuffer> output_buffers;
  std::vector<Tensor> outputs;
  for (const TensorSpec& spec : session.interface().outputs) {
    std::vector<uint8_t> poisoned(spec.bytes(), 0xff);
    output_buffers.push_back({poisoned.data(), poisoned.size()});
    outputs.push_back(Tensor::of(spec.dtype, spec.shape, std::move(poisoned)));
  }
  EXPECT_EQ(session.step(input_buffers, output_buffers), StepStatus::Committed);
  return outputs;
}

::testing::AssertionResult agree(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (!is_float(expected.dtype())) return ::testing::AssertionResult(actual.bytes().text() == expected.bytes().text());
  const std::vector<double> found = actual.to_doubles();
  const std::vector<double> wanted = expected.to_doubles();
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool same = found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i]));
    if (same || (std::isfinite(wanted[i]) && std::abs(found[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i]))))
      continue;
    return ::testing::AssertionFailure() << "element " << i << " is " << found[i] << ", not " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace

::testing::internal::ParamGenerator<int> seeds() {
  const char* count = std::getenv("CAMBER_TEST_SEEDS");
  return ::testing::Range(0, count != nullptr ? std::stoi(count) : 1);
}

std::optional<std::string> gpu_target() {
  const char* target = std::getenv("CAMBER_TEST_TARGET");
  return target != nullptr ? std::optional(target) : std::nullopt;
}

std::vector<std::string> targets_under_test() {
  if (aarch64_program() != nullptr) return {"aarch64"};
  return gpu_target() ? std::vector{*gpu_target()} : supported_cpu_targets();
}

std::vector<ResolvedTarget> variants_under_test() {
  std::vector<ResolvedTarget> variants = resolve_targets({.targets = targets_under_test()});
  std::erase_if(variants, [](const ResolvedTarget& each) {
    return each.target.extension != 0 && aarch64_program() == nullptr &&
           std::ranges::count(supported_cpu_variants(), each.target.name) == 0;
  });
  return variants;
}

std::optional<std::string> variant_for(const codegen::MicroKernel& row) {
  for (const ResolvedTarget& each : variants_under_test()) {
    if (each.target.has(row.needs) && (each.target.extension & ~row.needs) == 0) return each.target.name;
  }
  return std::nullopt;
}

std::vector<int> Problem::permutation(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < rank; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Tensor Problem::random_tensor(DType type, const Shape& shape, double scale) {
  return with_storage_type(type, [&]<class T>(T) {
    std::vector<T> elements(element_count(shape));
    for (T& element : elements) {
      if constexpr (std::is_integral_v<T>) {
        element = static_cast<T>(type == DType::Bool ? random_() % 2 : random_());
      } else {
        element = T(static_cast<double>(between(-1'000'000, 1'000'000)) * 2e-6 * scale);
      }
    }
    return Tensor::of(type, shape, std::move(elements));
  });
}

Value Problem::input(const Tensor& data) {
  inputs_.push_back(data);
  return ir::input(graph(), formatted("input {}", inputs_.size()), data.dtype(), data.shape());
}

Value Problem::weights(const Shape& shape, double scale) {
  return constant(graph(), random_tensor(one_in(2) ? DType::F16 : DType::F32, shape, scale));
}

void Problem::output(const Value& value, const std::string& description) {
  graph().outputs.push_back({formatted("output {} {}", graph().outputs.size(), description), value.id, value.dtype()});
}

std::map<std::string, std::vector<Tensor>> Problem::run_everywhere(Precision precision) {
  const TemporaryFolder folder;
  const Path artifact = folder.path() / "problem.camber";
  // Most launches keep their defaults, and the rest get what only tuning would choose.
  const auto revise = [&](codegen::Schedule& schedule) {
    for (codegen::ScheduledLaunch& launch : schedule.launches) {
      if (!one_in(4)) continue;
      for (const codegen::Field field : codegen::kFields) {
        const bool keeps_kernel = !preferred_kernel.empty() && field <= codegen::Field::MicroKernel;
        const std::vector<codegen::ScheduledLaunch> others = variations(schedule, launch, field);
        if (!others.empty() && !keeps_kernel && one_in(2)) launch = one_of(others);
      }
    }
  };
  std::vector<std::string> targets = targets_under_test();
  compile(model_, artifact,
          {.targets = targets, .precision = precision, .preferred_kernel = preferred_kernel, .revise = revise});
  const bool is_native = aarch64_program() == nullptr && !gpu_target();
  compiled_ = is_native ? Session(artifact).variant() : Artifact(artifact).plan().variants.front();
  const std::string device = gpu_target() == "opencl" ? "opencl" : "auto";
  if (device == "opencl") targets.emplace_back("opencl:images");
  const Artifact written(artifact);
  for (const ResolvedTarget& each : variants_under_test()) {
    if (each.target.extension != 0 &&
        std::ranges::count(written.plan().variants, each.target.name, &Variant::target) > 0)
      targets.push_back(each.target.name);
  }
  std::map<std::string, std::vector<Tensor>> results;
  for (const std::string& target : targets) {
    const std::vector<Tensor>& alone = results[target] = run(artifact, {.device = device, .target = target}, inputs_);
    if (runner() != nullptr && gpu_target()) continue;  // an emulator is slow, and no GPU uses the host's threads
    const std::vector<Tensor> together = run(artifact, {.device = device, .threads = 3, .target = target}, inputs_);
    for (size_t i = 0; i < alone.size(); ++i) {
      EXPECT_TRUE(alone[i].bytes().text() == together[i].bytes().text()) << target << ", " << graph().outputs[i].name;
    }
  }
  return results;
}

codegen::Schedule Problem::schedule_for(const std::string& target, Precision precision) const {
  std::vector<codegen::Schedule> schedules;
  const std::string plain = target.substr(0, target.find('+'));
  for_each_schedule(model_, {.targets = {plain}, .precision = precision, .preferred_kernel = preferred_kernel},
                    [&](const ResolvedTarget&, const codegen::Schedule& schedule) { schedules.push_back(schedule); });
  const auto found = std::ranges::find(schedules, target, [](const auto& schedule) { return schedule.target.name; });
  return found != schedules.end() ? *found : schedules.front();
}

std::vector<Tensor> Problem::expected() const { return interpret(model_.graph, inputs_); }

int64_t Problem::launches_of(std::string_view family) const {
  return std::ranges::count_if(compiled_.launches, [&](const Launch& launch) {
    return compiled_.kernels[launch.kernel].symbol.starts_with(family);
  });
}

void Problem::expect_agreement(double tolerance, Precision precision) {
  const std::vector<Tensor> expected = this->expected();
  for (const auto& [target, actual] : run_everywhere(precision)) {
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(agree(actual[i], expected[i], tolerance)) << target << ", " << graph().outputs[i].name;
    }
  }
}

int64_t nodes_taken_by(std::string_view kernel, const codegen::Schedule& schedule) {
  int64_t count = 0;
  for (const codegen::ScheduledLaunch& launch : schedule.launches) {
    for (const codegen::FusionGroup& group : launch.groups)
      count += std::ranges::count(group.nodes, kernel, [](const auto& node) { return node.kernel->name; });
  }
  return count;
}

Value with_random_epilogue(Problem& problem, const Value& x) {
  switch (problem.between(0, 4)) {
    case 0: return x;
    case 1:
      return elementwise({x, problem.weights({x.shape().back()})},
                         [](const auto& v) { return apply(Op::Max, {v[0] + v[1], literal(DType::F32, 0)}); });
    case 2: return elementwise({x}, [](const auto& v) { return v[0] * apply(Op::Sigmoid, {v[0]}); });
    case 3: return elementwise({x}, [](const auto& v) { return v[0] * (1 + apply(Op::Erf, {v[0]})); });
    default: return elementwise({x, random_operand(problem, x.shape())}, [](const auto& v) { return v[0] + v[1]; });
  }
}

Value centred_bytes(Problem& problem, const Value& bytes) {
  const auto level = static_cast<double>(problem.one_of<int64_t>({0, 128, 255, problem.between(1, 254)}));
  const double zero = level - (bytes.dtype() == DType::I8 ? 128 : 0);
  if (!problem.one_in(4)) return elementwise({bytes}, [&](const auto& v) { return cast(v[0], DType::F32) - zero; });
  return elementwise({bytes, problem.input({}, bytes.dtype())},
                     [](const auto& v) { return cast(v[0], DType::F32) - cast(v[1], DType::F32); });
}

Value whole_weights(Problem& problem, const Shape& shape, int64_t largest) {
  std::vector<float> weights(element_count(shape));
  // Most are small, as trained ones are.
  for (float& weight : weights) {
    const int64_t reach = problem.one_in(30) ? largest : largest / 4;
    weight = static_cast<float>(problem.between(-reach, reach));
  }
  return constant(problem.graph(), Tensor::of(DType::F32, shape, std::move(weights)));
}

Value random_attention(Problem& problem, const Shape& queries, int64_t keys, int64_t columns) {
  const auto of_keys = [&](int64_t size) {
    return transpose(problem.input({queries[0], keys, queries[1], size}), {0, 2, 1, 3});
  };
  const Value products = matmul(problem.input(queries), transpose(of_keys(queries[3]), {0, 1, 3, 2}));
  const Value bias = problem.input({queries[2], keys});
  const int64_t form = problem.between(0, 2);
  const Value scores = map(problem.graph(), products.shape(), DType::F32, [&](const Indices& at) {
    const Expr score = products.at(at) / std::sqrt(queries[3]);
    if (form == 2) return select(position(at[3] + 2) < position(at[2]), score, literal(DType::F32, -INFINITY));
    return form == 1 ? score + bias.broadcast_at(at) : score;
  });
  const Value powers = elementwise({scores, reduce(scores, Reduce::Kind::Max, {3}, true)},
                                   [](const auto& v) { return apply(Op::Exp, {v[0] - v[1]}); });
  const Value weights = elementwise({powers, reduce(powers, Reduce::Kind::Sum, {3}, true)}, [&](const auto& v) {
    const Expr weight = v[0] / v[1];
    return form == 2 ? select(apply(Op::Not, {apply(Op::Equal, {weight, weight})}), literal(DType::F32, 0), weight)
                     : weight;
  });
  return matmul(weights, of_keys(columns));
}

Value random_operand(Problem& problem, const Shape& shape) {
  const auto rank = static_cast<int>(shape.size());
  const auto axis = static_cast<int>(problem.between(0, rank - 1));
  Shape other = shape;
  switch (problem.between(0, 6)) {
    case 0: {
      const std::vector<int> order = problem.permutation(rank);
      for (int i = 0; i < rank; ++i) other[order[i]] = shape[i];
      return transpose(random_operand(problem, other), order);
    }
    case 1: {
      const int64_t step = problem.one_of<int64_t>({1, 2, 3, -1});
      other[axis] = shape[axis] * std::abs(step) + 1;
      return slice(random_operand(problem, other), axis, step < 0 ? shape[axis] : 1, shape[axis], step);
    }
    case 2:
      return elementwise({problem.input(shape, DType::U8)},
                         [](const auto& v) { return (cast(v[0], DType::F32) - 128) / 64; });
    case 3: {
      Shape rest = shape;
      other[axis] = problem.between(1, shape[axis]);
      rest[axis] -= other[axis];
      return concat({random_operand(problem, other), problem.input(rest)}, axis);
    }
    default: return problem.input(shape);
  }
}

}  // namespace camber::testing
