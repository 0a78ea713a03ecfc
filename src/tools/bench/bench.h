// Timing an artifact's load and steps, on seeded random inputs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/session.h"
#include "tools/bench/limits.h"

namespace camber {

struct BenchOptions {
  LoadOptions load;
  Properties shapes;  // for inputs with free sizes, such as "2x3x48x320"
  int runs = 100;
  std::optional<double> hz;  // paces the steps; otherwise they run back to back
  bool profile = false;
  bool against_onnx_runtime = false;
  std::optional<Path> onnx;  // for ONNX Runtime, if it does not lie beside the artifact
  std::function<void(int done, int total)> progress = [](int, int) {};
};

struct LaunchProfile {
  std::string label;
  std::string kernel;
  uint32_t tasks = 0;
  double median_us = 0;
  // For each second. A plan counts work at the bounds and for one trip, so with free sizes or loops these are absent.
  std::optional<double> gflops;
  std::optional<double> gigabytes;
  std::optional<double>
      share_of_limit;  // the time that its arithmetic or its weights need at best, over the time taken
};

struct RivalReport {
  std::string version;
  std::string provider;
  double min_ms = 0;
  double median_ms = 0;
  double p99_ms = 0;
};

struct BenchReport {
  std::string device;
  std::string target;
  std::map<std::string, Shape> shapes;  // of the inputs that have a free size
  int threads = 0;
  int runs = 0;
  double load_ms = 0;
  double first_ms = 0;  // the step after the load, which is not among the runs
  double min_ms = 0;
  double median_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
  std::optional<double> device_ms;  // an accelerator's median, with the inputs and outputs already there
  int missed = 0;                   // paced steps that ended after the next was due
  int non_finite_steps = 0;         // those that put NaN into a state
  double cpu_percent = 0;           // of one core, over the runs
  double peak_rss_mib = 0;
  std::optional<MachineLimits> limits;  // measured only for a profile on the CPU
  std::vector<LaunchProfile> profile;
  std::optional<RivalReport> onnx_runtime;
};

BenchReport bench(const Path& artifact, const BenchOptions& options);

}  // namespace camber
