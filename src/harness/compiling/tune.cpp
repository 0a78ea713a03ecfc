#include "harness/compiling/tune.h"

#include <algorithm>
#include <limits>

#include "artifact/cpu_targets.h"
#include "base/version.h"
#include "compiler/codegen/kernel_cache.h"
#include "compiler/targets.h"
#include "harness/tensors.h"
#include "runtime/cpu/system.h"

namespace camber {
namespace {

constexpr int kRanks = 8;
constexpr int kRounds = 30;
constexpr double kClearWin = 0.97;  // of the default's time; anything closer may be noise

using Ranks = std::map<std::string, int>;  // by kernel

class Tuner {
 public:
  Tuner(const Model& model, const CompileOptions& options, const Resolved<codegen::CpuTarget>& cpu)
      : model_(model),
        options_{.targets = {std::string(cpu.target.name)}, .precision = cpu.precision, .jobs = options.jobs},
        progress_(options.progress),
        records_(options.note, "tuning") {}

  Ranks run() {
    add_trial();
    Ranks ranks;
    for (const Kernel& kernel : trials_[0].variant().kernels) {
      const std::optional<SharedBytes> record = records_.find(key_of(kernel.symbol));
      if (record && record->size() == 1) ranks[kernel.symbol] = static_cast<int>(*record->data());
    }
    if (ranks.size() == trials_[0].variant().kernels.size()) return ranks;

    while (trials_.size() < kRanks) add_trial();
    for (const auto& [kernel, seconds] : measure()) {
      const auto best = std::ranges::min_element(seconds);
      const auto rank = static_cast<char>(*best < kClearWin * seconds[0] ? best - seconds.begin() : 0);
      if (ranks.emplace(kernel, rank).second) records_.keep(key_of(kernel), SharedBytes::adopt(std::string(1, rank)));
    }
    return ranks;
  }

 private:
  Fingerprint key_of(const std::string& kernel) const {
    return Fingerprint::of(bytes_of(formatted("{} {} {} {}", version(), processor_, options_.targets[0], kernel)));
  }

  // The whole model, with every kernel at the next rank. All trials have the same launches.
  void add_trial() {
    const auto rank = static_cast<int>(trials_.size());
    progress_("building candidates", rank, kRanks);
    options_.tile_rank = [rank](const std::string&, const std::string&) { return rank; };
    const Path artifact = folder_.path() / std::to_string(rank);
    compile(model_, artifact, options_);
    trials_.emplace_back(artifact, LoadOptions{.device = "cpu"});
  }

  // For each kernel and rank, the least time of each of its launches, summed.
  std::map<std::string, std::array<double, kRanks>> measure() {
    const Variant& variant = trials_[0].variant();
    const StepBuffers buffers(trials_[0].interface(), random_inputs(trials_[0].interface(), 0));
    std::vector<double> seconds(variant.launches.size());
    std::vector least(kRanks, std::vector(seconds.size(), std::numeric_limits<double>::infinity()));
    for (int round = 0; round < kRounds; ++round) {
      for (int rank = 0; rank < kRanks; ++rank) {
        // The first step brings this trial's weights back from wherever the others pushed them.
        for (int step = 0; step < 2; ++step)
          static_cast<void>(trials_[rank].timed_step(buffers.inputs(), buffers.outputs(), seconds));
        std::ranges::transform(least[rank], seconds, least[rank].begin(), std::ranges::min);
      }
      progress_("timing candidates", round + 1, kRounds);
    }
    std::map<std::string, std::array<double, kRanks>> totals;
    for (size_t launch = 0; launch < seconds.size(); ++launch) {
      for (int rank = 0; rank < kRanks; ++rank)
        totals[variant.kernels[variant.launches[launch].kernel].symbol][rank] += least[rank][launch];
    }
    return totals;
  }

  const Model& model_;
  CompileOptions options_;
  decltype(CompileOptions::progress) progress_;
  codegen::KernelCache records_;
  std::string processor_ = cpu::processor_name();
  TemporaryFolder folder_;
  std::vector<Session> trials_;
};

}  // namespace

void tune(const std::vector<Path>& files, CompileOptions& options) {
  // The compilation that follows gives its own notes.
  const NoteSink silence = [](const std::string&) {};
  const Targets targets = resolve_targets({.targets = options.targets, .precision = options.precision});
  if (!targets.cuda.empty()) options.note("only CPU kernels are tuned; those for CUDA keep their default tiles");
  const Model model = load_model(files, options.model, silence);
  const std::vector<std::string> runnable = supported_cpu_targets();

  std::map<std::string, Ranks> winners;
  for (const auto& cpu : targets.cpu) {
    const std::string name(cpu.target.name);
    if (std::ranges::find(runnable, name) != runnable.end()) {
      winners[name] = Tuner(model, options, cpu).run();
    } else {
      options.note(formatted("this processor does not run {}, which keeps its default tiles", name));
    }
  }
  options.tile_rank = [winners](const std::string& target, const std::string& kernel) mutable {
    return winners[target][kernel];
  };
}

}  // namespace camber
