#include "tools/tune/tune.h"

#include <algorithm>
#include <limits>

#include "artifact/cpu_targets.h"
#include "base/kernel_cache.h"
#include "base/version.h"
#include "compiler/targets.h"
#include "runtime/cpu/system.h"
#include "runtime/device_choice.h"
#include "tools/compile/load_model.h"
#include "tools/tensors.h"

namespace camber {
namespace {

constexpr int kRanks = 8;
constexpr int kRounds = 30;
constexpr double kClearWin = 0.97;  // of the default's time; anything closer may be noise

using Ranks = std::map<std::string, int>;  // by kernel

struct Subject {
  std::string target;
  Precision precision = Precision::Exact;
  std::string device;
  std::string hardware;  // with its driver, if it has one
};

class Tuner {
 public:
  Tuner(const Model& model, const CompileOptions& options, const Subject& subject)
      : model_(model),
        options_{.targets = {subject.target}, .precision = subject.precision, .jobs = options.jobs},
        load_options_{.device = subject.device},
        hardware_(subject.hardware),
        progress_(options.progress),
        records_(options.note, "tuning") {
    trials_.push_back(trial(0));
    load_options_.target = trials_[0].variant().target;
  }

  // Of the target's variants, the one that the device takes.
  const std::string& variant() const { return load_options_.target; }

  Ranks run() {
    Ranks ranks;
    for (const Kernel& kernel : trials_[0].variant().kernels) {
      const std::optional<SharedBytes> record = records_.find(key_of(kernel.symbol));
      if (record && record->size() == 1) ranks[kernel.symbol] = static_cast<int>(*record->data());
    }
    if (ranks.size() == trials_[0].variant().kernels.size()) return ranks;

    std::vector<char> tried = {0};
    for (char rank = 1; rank < kRanks; ++rank) {
      if (add_trial(rank)) tried.push_back(rank);
    }
    for (const auto& [kernel, seconds] : measure()) {
      const auto best = std::ranges::min_element(seconds);
      const char rank = tried[*best < kClearWin * seconds[0] ? best - seconds.begin() : 0];
      if (ranks.emplace(kernel, rank).second) records_.keep(key_of(kernel), SharedBytes::adopt(std::string(1, rank)));
    }
    return ranks;
  }

 private:
  Fingerprint key_of(const std::string& kernel) const {
    return Fingerprint::of(bytes_of(formatted("{} {} {} {}", version(), hardware_, variant(), kernel)));
  }

  // The whole model, with every kernel at this rank. All trials have the same launches.
  Session trial(int rank) {
    progress_("building candidates", rank, kRanks);
    options_.tile_rank = [rank](const std::string&, const std::string&) { return rank; };
    const Path artifact = folder_.path() / std::to_string(rank);
    compile(model_, artifact, options_);
    Session session(artifact, load_options_);
    session.tolerate_bad_indices();
    return session;
  }

  // A GPU may refuse a rank, whose work-groups are too large for it.
  bool add_trial(int rank) {
    try {
      trials_.push_back(trial(rank));
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Device) throw;
      return false;
    }
  }

  // For each kernel and trial, the least time of each of its launches, summed.
  std::map<std::string, std::vector<double>> measure() {
    const Variant& variant = trials_[0].variant();
    const StepBuffers buffers(trials_[0].interface(), random_inputs(trials_[0].interface(), 0));
    std::vector<double> seconds(variant.launches.size());
    std::vector least(trials_.size(), std::vector(seconds.size(), std::numeric_limits<double>::infinity()));
    for (int round = 0; round < kRounds; ++round) {
      for (size_t number = 0; number < trials_.size(); ++number) {
        // The first step brings this trial's weights back from wherever the others pushed them.
        for (int step = 0; step < 2; ++step)
          static_cast<void>(trials_[number].timed_step(buffers.inputs(), buffers.outputs(), seconds));
        std::ranges::transform(least[number], seconds, least[number].begin(), std::ranges::min);
      }
      progress_("timing candidates", round + 1, kRounds);
    }
    std::map<std::string, std::vector<double>> totals;
    for (size_t launch = 0; launch < seconds.size(); ++launch) {
      std::vector<double>& total = totals[variant.kernels[variant.launches[launch].kernel].symbol];
      total.resize(trials_.size());
      for (size_t number = 0; number < trials_.size(); ++number) total[number] += least[number][launch];
    }
    return totals;
  }

  const Model& model_;
  CompileOptions options_;
  LoadOptions load_options_;
  std::string hardware_;
  decltype(CompileOptions::progress) progress_;
  KernelCache records_;
  TemporaryFolder folder_;
  std::vector<Session> trials_;
};

std::vector<Subject> subjects_here(const Targets& targets, const NoteSink& note) {
  if (!targets.cuda.empty()) note("CUDA kernels are not tuned, and keep their default tiles");
  std::vector<Subject> subjects;
  const std::vector<std::string> runnable = supported_cpu_targets();
  for (const auto& cpu : targets.cpu) {
    const std::string name(cpu.target.name);
    if (std::ranges::find(runnable, name) != runnable.end()) {
      subjects.push_back({name, cpu.precision, "cpu", cpu::processor_name()});
    } else {
      note(formatted("this processor does not run {}, which keeps its default tiles", name));
    }
  }
  if (!targets.opencl) return subjects;
  const FoundDevices found = find_family("opencl", built_in_backends());
  if (found.devices.empty()) {
    note(formatted("opencl keeps its default tiles: {}", found.why_none));
  } else {
    subjects.push_back({"opencl", *targets.opencl, found.devices[0]->name(), found.devices[0]->description()});
  }
  return subjects;
}

}  // namespace

void tune(const std::vector<Path>& files, CompileOptions& options) {
  // The compilation that follows gives its own notes.
  const NoteSink silence = [](const std::string&) {};
  const Targets targets =
      resolve_targets({.targets = options.targets, .precision = options.precision, .present_gpu = options.present_gpu});
  const Model model = load_model(files, options.model, silence);
  std::map<std::string, Ranks> winners;
  for (const Subject& subject : subjects_here(targets, options.note)) {
    Tuner tuner(model, options, subject);
    winners[tuner.variant()] = tuner.run();
  }
  options.tile_rank = [winners](const std::string& target, const std::string& kernel) mutable {
    return winners[target][kernel];
  };
}

}  // namespace camber
