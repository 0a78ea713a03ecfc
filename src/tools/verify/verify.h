// Checking a saved artifact against its ONNX files, or against recorded outputs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/session.h"
#include "tools/verify/golden_file.h"

namespace camber {

struct VerifyOptions {
  LoadOptions load;
  // Either one replaces its part of what the variant's precision promises.
  std::optional<double> atol;
  std::optional<double> rtol;
  Properties shapes;           // the one size to check; by default, several across the bounds
  std::optional<Path> inputs;  // an .npz file, in place of random inputs
  int seeds = 3;
  std::optional<int> steps;  // for each seed; by default one, or several if the model has states
  std::function<void(const std::string& note)> note = [](const std::string&) {};
  std::function<void(int done, int total)> progress = [](int, int) {};
};

struct Check {
  bool passed = false;
  std::string summary;
};

struct LayerLoss {
  std::string node;
  double relative_l2 = 0;  // of its result against float32's, from the same operands
};

struct VerifyReport {
  std::string device;
  std::string target;
  std::vector<Check> checks;
  std::optional<std::vector<LayerLoss>> losses;  // for a fast variant on given inputs, the worst first

  bool passed() const;
};

// Steps the artifact and the interpreter side by side, on the given inputs or on seeded random ones.
VerifyReport verify_against_onnx(const Path& artifact, const std::vector<Path>& onnx, const VerifyOptions& options);

// Takes one step from zeroed states.
VerifyReport verify_against_golden(const Path& artifact, const Path& inputs, const Path& golden,
                                   const VerifyOptions& options);

// That comparison alone, for each output. It loads once, and touches only the sections that the load needs.
std::vector<Check> compare_with_golden(const Path& artifact, const Path& inputs, const Path& golden,
                                       const VerifyOptions& options);

// The same for outputs that are already at hand.
std::vector<Check> compare_outputs(const Interface& interface, Precision precision, const std::vector<Tensor>& outputs,
                                   const Golden& expected, const VerifyOptions& options);

// The summaries of those that failed, in one line.
std::optional<std::string> failures_among(std::vector<Check> checks);

}  // namespace camber
