#include "tools/bench/bench.h"

#include <algorithm>
#include <numeric>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"
#include "cli/runnable.h"

namespace camber::cli {
namespace {

void print_profile(const std::vector<LaunchProfile>& profile, const std::optional<MachineLimits>& limits) {
  double total_us = 0;
  double best_us = 0;
  for (const LaunchProfile& launch : profile) {
    total_us += launch.median_us;
    best_us += launch.median_us * launch.share_of_limit.value_or(0);
  }
  std::vector<std::vector<std::string>> rows = {
      {"launch", "median us", "share", "so far", "GFLOP/s", "GB/s", "of limit", "tasks", "label"}};
  std::vector<size_t> costliest_first(profile.size());
  std::iota(costliest_first.begin(), costliest_first.end(), 0);
  std::ranges::sort(costliest_first, std::greater(), [&](size_t index) { return profile[index].median_us; });
  double so_far_us = 0;
  for (const size_t index : costliest_first) {
    const LaunchProfile& launch = profile[index];
    so_far_us += launch.median_us;
    rows.push_back({std::to_string(index), formatted("{:.1f}", launch.median_us),
                    formatted("{:.1f}%", 100 * launch.median_us / total_us),
                    formatted("{:.1f}%", 100 * so_far_us / total_us), formatted("{:.1f}", launch.gflops.value_or(0)),
                    formatted("{:.1f}", launch.gigabytes.value_or(0)),
                    formatted("{:.0f}%", 100 * launch.share_of_limit.value_or(0)), std::to_string(launch.tasks),
                    printable(launch.label)});
  }
  rows.push_back(
      {"total", formatted("{:.1f}", total_us), "", "", "", "", formatted("{:.0f}%", 100 * best_us / total_us)});
  constexpr int kRateColumn = 4, kLimitColumn = 6, kTaskColumn = 7;
  const int first_unknown = limits ? kTaskColumn : !profile.empty() && profile[0].gflops ? kLimitColumn : kRateColumn;
  for (std::vector<std::string>& row : rows) row.erase(row.begin() + first_unknown, row.begin() + kTaskColumn);
  print_table(std::string(first_unknown + 1, '>') + "<", rows);
  print_line("");
  if (!limits) return;
  print_line("limits    {:.1f} GFLOP/s and {:.1f} GB/s from memory, for each core", limits->gflops, limits->gigabytes);
}

void print_summary(const BenchReport& report, std::optional<double> hz) {
  print_line("device    {} ({}), {} thread{}", report.device, report.target, report.threads,
             report.threads == 1 ? "" : "s");
  for (const auto& [name, shape] : report.shapes) print_line("shape     {}={}", printable(name), joined(shape, "x"));
  print_line("load      {:.3f} ms", report.load_ms);
  print_line("first     {:.3f} ms", report.first_ms);
  print_line("step      median {:.3f} ms, p99 {:.3f} ms, min {:.3f} ms, max {:.3f} ms over {} runs", report.median_ms,
             report.p99_ms, report.min_ms, report.max_ms, report.runs);
  if (report.device_ms) print_line("on device median {:.3f} ms, with the inputs and outputs there", *report.device_ms);
  if (hz) print_line("missed    {} of {} at {:g} Hz", report.missed, report.runs, *hz);
  print_line("cpu       {:.1f}% of a core", report.cpu_percent);
  print_line("peak rss  {:.1f} MiB", report.peak_rss_mib);
  const std::optional<RivalReport>& rival = report.onnx_runtime;
  if (!rival) return;
  print_line("against   onnxruntime {} ({}): median {:.3f} ms, p99 {:.3f} ms, min {:.3f} ms", printable(rival->version),
             printable(rival->provider), rival->median_ms, rival->p99_ms, rival->min_ms);
  const double ratio = rival->median_ms / report.median_ms;
  print_line("          camber is {:.2f} times as {}", std::max(ratio, 1 / ratio), ratio >= 1 ? "fast" : "slow");
}

class Bench final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        options_.load,
        {{"ARTIFACT", "", &artifact_, "A compiled model, or an ONNX file to compile into the cache", Use::Required},
         {"--runs", "N", &options_.runs, "Steps to time after the first (default 100)"},
         {"--shape", "INPUT=2x3x48x320", &shapes_, "Choose an input's free sizes (default modest ones); repeatable"},
         {"--hz", "RATE", &options_.hz, "Pace the steps, and count those that end late"},
         {"--profile", "", &options_.profile, "Also time each launch, and list the costliest first"},
         {"--against", "onnxruntime", &against_, "Also time the ONNX file there, through python3 or CAMBER_PYTHON"},
         {"--onnx", "MODEL.onnx", &options_.onnx, "That file (default: the one of its name beside ARTIFACT)"},
         {"--trace", "OUT.json", &trace_, "Profile, and write the launches as a trace that Perfetto opens"},
         {"--json", "", &json_, "Print JSON"}});
  }

  ExitStatus run() override {
    if (trace_) check_output_path(*trace_, std::array{artifact_});
    options_.shapes = parse_assignments("--shape", "INPUT=2x3x48x320", shapes_);
    if (against_ && *against_ != "onnxruntime") reject("--against takes onnxruntime, not {}", in_quotes(*against_));
    if (options_.onnx && !against_) reject("--onnx goes with --against onnxruntime");
    options_.against_onnx_runtime = against_.has_value();
    options_.profile |= trace_.has_value();
    ProgressBar bar(std::chrono::seconds(2));
    options_.progress = [&](int done, int total) { bar.update("timing", done, total); };
    if (against_ && !options_.onnx && Path(artifact_).extension() == ".onnx") options_.onnx = artifact_;
    const Runnable model = runnable(artifact_, options_.load, {.shapes = options_.shapes});
    const BenchReport report = bench(model.artifact, options_);
    if (report.non_finite_steps > 0) note(formatted("{} steps put NaN into a state", report.non_finite_steps));
    if (trace_) write_file(*trace_, bytes_of(trace_of(report.profile)));
    if (json_) {
      print_json(report);
    } else {
      if (options_.profile) print_profile(report.profile, report.limits);
      print_summary(report, options_.hz);
    }
    return ExitStatus::Success;
  }

 private:
  Path artifact_;
  std::vector<std::string> shapes_;
  BenchOptions options_;
  std::optional<std::string> against_;
  std::optional<Path> trace_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace camber::cli
