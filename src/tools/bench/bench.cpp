#include "tools/bench/bench.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>

#include "base/os/pages.h"
#include "tools/bench/onnx_runtime.h"
#include "tools/tensors.h"

namespace camber {
namespace {

using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// By nearest rank, so it is always a time that was measured.
double percentile(std::vector<double> samples, size_t percent) {
  const size_t rank = std::max<size_t>(divide_up(samples.size() * percent, 100), 1);
  const auto chosen = samples.begin() + static_cast<ptrdiff_t>(rank - 1);
  std::ranges::nth_element(samples, chosen);
  return *chosen;
}

double peak_rss_mib() { return static_cast<double>(peak_resident_bytes()) / (1 << 20); }

class Bench {
 public:
  Bench(Session& session, const std::vector<Tensor>& inputs, const BenchOptions& options)
      : session_(session), options_(options), buffers_(session.interface(), inputs) {
    session.tolerate_bad_indices();
  }

  void measure(BenchReport& report) {
    report.first_ms = timed_step(report);
    time_runs(report);
    report.peak_rss_mib = peak_rss_mib();
    report.device_ms = time_on_device();
    if (!options_.profile) return;
    if (session_.queue() == nullptr && is_work_known()) report.limits = measure_limits(report.target);
    report.profile = profile(report.limits);
  }

 private:
  bool is_work_known() const { return !has_free_sizes(session_.interface()) && session_.variant().loops.empty(); }

  double timed_step(BenchReport& report) {
    const Clock::time_point start = Clock::now();
    const StepStatus status = session_.step(buffers_.step());
    const double elapsed = ms_since(start);
    if (status == StepStatus::NonFinite) ++report.non_finite_steps;
    return elapsed;
  }

  void time_runs(BenchReport& report) {
    std::vector<double> samples(options_.runs);
    const std::clock_t cpu_start = std::clock();
    const Clock::time_point start = Clock::now();
    due_ = start;
    for (double& sample : samples) {
      sample = timed_step(report);
      const bool missed = !advance();
      report.missed += missed ? 1 : 0;
    }
    report.cpu_percent = 1e5 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / ms_since(start);
    report.min_ms = percentile(samples, 0);
    report.median_ms = percentile(samples, 50);
    report.p99_ms = percentile(samples, 99);
    report.max_ms = percentile(samples, 100);
  }

  std::optional<double> time_on_device() {
    std::vector<double> samples;
    for (int run = 0; run < options_.runs; ++run) {
      const std::optional<double> seconds = session_.time_on_device();
      if (!seconds) return std::nullopt;
      samples.push_back(*seconds * 1e3);
    }
    return percentile(samples, 50);
  }

  // Counts a step and waits until the next is due. If that time has passed, the schedule starts again from now, so that
  // one stall is one miss, and the result is false.
  bool advance() {
    const Clock::time_point ended = Clock::now();
    options_.progress(++steps_done_, options_.profile ? 2 * options_.runs : options_.runs);
    if (!options_.hz) return true;
    due_ += std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(1 / *options_.hz));
    const bool in_time = ended <= due_;
    due_ = std::max(due_, ended);
    std::this_thread::sleep_until(due_);
    return in_time;
  }

  // In steps of its own, so that reading the clock at each launch does not touch the other figures.
  std::vector<LaunchProfile> profile(const std::optional<MachineLimits>& limits) {
    const std::vector<Launch>& launches = session_.variant().launches;
    std::vector<std::vector<double>> samples(launches.size());
    std::vector<double> seconds(launches.size());
    for (int run = 0; run < options_.runs; ++run) {
      static_cast<void>(session_.step(buffers_.step(seconds)));
      for (size_t index = 0; index < launches.size(); ++index) samples[index].push_back(seconds[index]);
      advance();
    }
    std::vector<LaunchProfile> rows;
    for (size_t index = 0; index < launches.size(); ++index) {
      rows.push_back(row_for(launches[index], percentile(samples[index], 50), limits));
    }
    return rows;
  }

  LaunchProfile row_for(const Launch& launch, double seconds, const std::optional<MachineLimits>& limits) const {
    LaunchProfile row = {.label = launch.label,
                         .kernel = session_.variant().kernels[launch.kernel].symbol,
                         .tasks = launch.grid[0] * launch.grid[1] * launch.grid[2],
                         .median_us = seconds * 1e6};
    if (!is_work_known()) return row;
    double bytes = 0;
    double weight_bytes = 0;
    for (const Range& range : launch.ranges) {
      bytes += static_cast<double>(range.size);
      if (range.space == Space::Constant) weight_bytes += static_cast<double>(range.size);
    }
    const double nanoseconds = std::max(seconds * 1e9, 1.0);
    row.gflops = static_cast<double>(launch.flops) / nanoseconds;
    row.gigabytes = bytes / nanoseconds;
    if (limits) {
      const double best =
          std::max(static_cast<double>(launch.flops) / limits->gflops, weight_bytes / limits->gigabytes);
      row.share_of_limit = best / options_.load.threads / nanoseconds;
    }
    return row;
  }

  Session& session_;
  const BenchOptions& options_;
  StepBuffers buffers_;
  Clock::time_point due_;
  int steps_done_ = 0;
};

}  // namespace

BenchReport bench(const Path& artifact, const BenchOptions& options) {
  constexpr int kMostRuns = 100'000'000;
  if (options.runs < 1 || options.runs > kMostRuns) {
    reject("the number of runs must be from 1 to {}, not {}", kMostRuns, options.runs);
  }
  if (options.hz && !(*options.hz >= 0.001)) reject("the rate must be at least 0.001 Hz, not {}", *options.hz);
  if (options.hz && options.against_onnx_runtime) reject("--against times steps back to back, so it takes no --hz");

  const Clock::time_point start = Clock::now();
  Session session(artifact, options.load);
  BenchReport report = {.device = session.device(),
                        .target = session.variant().target,
                        .threads = options.load.threads,
                        .runs = options.runs,
                        .load_ms = ms_since(start)};
  const InputShapes shapes = modest_shapes(session.interface(), options.shapes);
  report.shapes = fixed_at(shapes, session.interface(), {}).shapes;
  std::vector<Tensor> inputs = random_inputs(session.interface(), shapes, 0);
  std::optional<OnnxRuntime> rival;
  if (options.against_onnx_runtime) {
    rival.emplace(session.plan(), artifact, options.onnx);
    // ONNX Runtime refuses an index that is out of range.
    std::ranges::transform(inputs, inputs.begin(), with_integers_as_bits);
  }
  Bench bench(session, inputs, options);
  if (!rival) inputs.clear();  // the bench has its own copy, and the peak of memory is reported
  bench.measure(report);
  if (rival) {
    const auto [version, provider, times] = rival->time(inputs, report.device, report.threads, report.runs);
    report.onnx_runtime = {version, provider, percentile(times, 0), percentile(times, 50), percentile(times, 99)};
  }
  return report;
}

}  // namespace camber
