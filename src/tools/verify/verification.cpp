#include "tools/verify/verification.h"

#include <algorithm>
#include <cmath>

#include "artifact/reader.h"
#include "tools/tensors.h"

namespace camber {
namespace {

Criterion criterion_for(DType dtype, const Interface& interface, Precision precision, const VerifyOptions& options) {
  const bool is_openpilots = interface.pipeline != Pipeline::None || !interface.output_slices.empty();
  const double promised = !is_float(dtype) ? 0 : is_openpilots ? 1e-4 : 1e-3;
  Criterion criterion = {{options.atol.value_or(promised), options.rtol.value_or(promised)}};
  if (precision == Precision::Fast && is_float(dtype) && !options.atol && !options.rtol) {
    criterion.relative_l2 = 1e-2;
  }
  return criterion;
}

std::vector<Comparison> comparisons_for(const Interface& interface, Precision precision, const VerifyOptions& options) {
  std::vector<Comparison> comparisons;
  for (const TensorSpec& output : interface.outputs) {
    comparisons.emplace_back(output, comparisons.empty() ? interface.output_slices : std::vector<OutputSlice>{},
                             criterion_for(output.dtype, interface, precision, options));
  }
  return comparisons;
}

// A reference may have been made from random inputs, and it alone judges the outputs.
Session tolerant_session(const Path& artifact, const LoadOptions& options) {
  Session session(artifact, options);
  session.tolerate_bad_indices();
  return session;
}

}  // namespace

bool same_bits(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) {
    return x.shape() == y.shape() && x.bytes().text() == y.bytes().text();
  });
}

Verification::Verification(Path artifact, const VerifyOptions& options)
    : artifact_(std::move(artifact)),
      load_(options.load),
      session_(tolerant_session(artifact_, load_)),
      has_own_tolerance_(options.atol || options.rtol),
      float_criterion_(criterion_for(DType::F32, session_.interface(), session_.variant().precision, options)),
      comparisons_(comparisons_for(session_.interface(), session_.variant().precision, options)) {
  for (const double tolerance : {options.atol.value_or(0), options.rtol.value_or(0)}) {
    if (!std::isfinite(tolerance) || tolerance < 0) reject("a tolerance must be zero or more, not {}", tolerance);
  }
  Artifact(artifact_, load_.streaming ? Reading::Streamed : Reading::Mapped).verify_all_sections();
}

bool Verification::differs() const { return std::ranges::any_of(comparisons_, &Comparison::differs); }

void Verification::restart() {
  session_.reset();
  sequence_.clear();
}

std::vector<Tensor> Verification::step(const std::vector<Tensor>& inputs, const std::vector<Tensor>& expected,
                                       const std::string& occasion, const Rounder& rounder) {
  std::vector<Tensor> outputs = step_once(session_, inputs).outputs;
  const size_t most_runs = has_own_tolerance_ ? 0 : rounder.most_runs;
  std::vector<std::vector<Tensor>> runs;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Comparison before = comparisons_[index];
    Comparison& comparison = comparisons_[index];
    Roundings roundings = {.is_quantised = rounder.is_quantised};
    comparison.add(outputs[index], expected[index], occasion);
    for (size_t run = 0; run < most_runs && comparison.differs() && !before.differs(); ++run) {
      if (run == runs.size()) runs.push_back(rounder.outputs_of(run));
      roundings.runs.push_back(runs[run][index]);
      comparison = before;
      comparison.add(outputs[index], expected[index], occasion, roundings);
    }
  }
  sequence_.push_back({inputs, outputs});
  return outputs;
}

Check Verification::check_repeat(std::string_view after) {
  const bool same = std::ranges::all_of(
      sequence_, [&](const Step& step) { return same_bits(step_once(session_, step.inputs).outputs, step.outputs); });
  return {same, formatted("equal inputs give {} bits after {}", same ? "equal" : "different", after)};
}

VerifyReport Verification::finish() {
  VerifyReport report = {session_.device(), session_.variant().target};
  for (const Comparison& comparison : comparisons_)
    report.checks.push_back({comparison.passed(), comparison.summary()});
  session_.reset();
  report.checks.push_back(check_repeat("a reset"));
  session_ = tolerant_session(artifact_, load_);
  report.checks.push_back(check_repeat("a reload"));
  return report;
}

bool VerifyReport::passed() const { return std::ranges::all_of(checks, &Check::passed); }

VerifyReport verify_against_golden(const Path& artifact, const Path& inputs, const Path& golden,
                                   const VerifyOptions& options) {
  Verification verification(artifact, options);
  const Interface& interface = verification.plan().interface;
  const std::vector<Tensor> given = load_inputs(inputs, interface);
  const Golden expected = read_golden(golden, interface);
  const auto outputs_of = [&](size_t run) { return expected.rounded_runs[run]; };
  verification.step(given, expected.outputs, "", {outputs_of, expected.rounded_runs.size(), true});
  return verification.finish();
}

std::vector<Check> compare_with_golden(const Path& artifact, const Path& inputs, const Path& golden,
                                       const VerifyOptions& options) {
  Session session = tolerant_session(artifact, options.load);
  const Golden expected = read_golden(golden, session.interface());
  const std::vector<Tensor> outputs = step_once(session, load_inputs(inputs, session.interface())).outputs;
  return compare_outputs(session.interface(), session.variant().precision, outputs, expected, options);
}

std::vector<Check> compare_outputs(const Interface& interface, Precision precision, const std::vector<Tensor>& outputs,
                                   const Golden& expected, const VerifyOptions& options) {
  std::vector<Check> checks;
  for (Comparison& comparison : comparisons_for(interface, precision, options)) {
    const size_t index = checks.size();
    const bool has_leeway = !options.atol && !options.rtol;
    comparison.add(outputs[index], expected.outputs[index], "",
                   has_leeway ? expected.roundings_of(index) : Roundings());
    checks.push_back({comparison.passed(), comparison.summary()});
  }
  return checks;
}

std::optional<std::string> failures_among(std::vector<Check> checks) {
  std::erase_if(checks, std::mem_fn(&Check::passed));
  if (checks.empty()) return std::nullopt;
  return joined(checks, "; ", std::mem_fn(&Check::summary));
}

}  // namespace camber
