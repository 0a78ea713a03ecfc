#include "tools/tune/search.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "tools/tensors.h"

namespace camber {
namespace {

constexpr int kRounds = 30;
constexpr double kClearWin = 0.97;  // of the incumbent's time; anything closer may be noise
constexpr double kUntimed = std::numeric_limits<double>::infinity();

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// After a first step, which brings its weights back.
double time_step(Session& session, const StepBuffers& buffers) {
  static_cast<void>(session.step(buffers.step()));
  const auto start = std::chrono::steady_clock::now();
  static_cast<void>(session.step(buffers.step()));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return session.time_on_device().value_or(elapsed.count());
}

}  // namespace

void Tuning::apply(codegen::Schedule& schedule) const {
  for (size_t number = 0; number < choices.size(); ++number) {
    codegen::ScheduledLaunch& launch = schedule.launches.at(number);
    for (size_t field = 0; field < codegen::kFields.size(); ++field) {
      const size_t choice = choices[number][field];
      if (choice == 0) continue;
      const std::vector<codegen::ScheduledLaunch> others = variations(schedule, launch, codegen::kFields[field]);
      if (choice <= others.size()) launch = others[choice - 1];
    }
  }
}

Search::Search(const Model& model, CompileOptions options, LoadOptions load)
    : model_(model),
      options_(std::move(options)),
      progress_(std::exchange(options_.progress, CompileOptions().progress)),
      load_(std::move(load)),
      default_(build({})) {
  load_.target = variant().target;
}

Session Search::build(const Tuning& tuning) {
  options_.revise = [&](codegen::Schedule& schedule) {
    if (schedule.target.name == load_.target) tuning.apply(schedule);
    last_built_[schedule.target.name] = schedule;
  };
  const Path artifact = folder_.path() / std::to_string(builds_++);
  compile(model_, artifact, options_);
  Session session(artifact, load_);
  std::filesystem::remove(artifact);  // a session no longer needs it, and a search builds dozens
  session.tolerate_bad_indices();
  return session;
}

Tuning Search::run() {
  Tuning best{std::vector<LaunchChoice>(variant().launches.size())};
  for (size_t field = 0; field < codegen::kFields.size(); ++field) improve(best, field);
  time_steps(best);
  // Launches that are quicker one by one can be slower together, where they overlap or share a cache.
  return best.tuned_seconds < best.default_seconds ? best : Tuning{{}, best.default_seconds, best.default_seconds};
}

void Search::improve(Tuning& best, size_t field) {
  std::vector<Session> trials;
  trials.push_back(build(best));
  const codegen::Schedule schedule = last_built_.at(load_.target);
  std::vector<size_t> counts;
  for (const codegen::ScheduledLaunch& launch : schedule.launches)
    counts.push_back(variations(schedule, launch, codegen::kFields[field]).size());
  const int most = counts.empty() ? 0 : static_cast<int>(std::ranges::max(counts));
  std::vector<uint8_t> tried = {0};
  for (int choice = 1; choice <= most; ++choice) {
    progress_("building candidates", choice, most);
    Tuning trial = best;
    for (LaunchChoice& launch : trial.choices) launch[field] = choice;
    try {
      trials.push_back(build(trial));
      tried.push_back(choice);
    } catch (const Error& error) {
      // A GPU may refuse blocks that are too large for it.
      if (error.kind() != ErrorKind::Device) throw;
    }
  }
  if (trials.size() == 1) return;
  const std::vector<std::vector<double>> seconds = time_kernels(trials);
  for (size_t launch = 0; launch < counts.size(); ++launch) {
    const std::vector<double>& own = seconds[variant().launches[launch].kernel];
    const auto fastest = std::ranges::min_element(own);
    const uint8_t choice = tried[fastest - own.begin()];
    if (*fastest < kClearWin * own[0] && choice <= counts[launch]) best.choices[launch][field] = choice;
  }
}

// For each of the default's kernels and each trial: the least time of each of that kernel's launches, summed.
std::vector<std::vector<double>> Search::time_kernels(std::vector<Session>& trials) const {
  const StepBuffers buffers(default_.interface(), random_inputs(default_.interface(), 0));
  std::vector<double> seconds(variant().launches.size());
  std::vector least(trials.size(), std::vector(seconds.size(), kUntimed));
  for (int round = 0; round < kRounds; ++round) {
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      // The first step brings this trial's weights back from wherever the others pushed them.
      for (int step = 0; step < 2; ++step) static_cast<void>(trials[trial].step(buffers.step(seconds)));
      std::ranges::transform(least[trial], seconds, least[trial].begin(), std::ranges::min);
    }
    progress_("timing candidates", round + 1, kRounds);
  }
  std::vector totals(variant().kernels.size(), std::vector<double>(trials.size()));
  for (size_t launch = 0; launch < seconds.size(); ++launch) {
    for (size_t trial = 0; trial < trials.size(); ++trial)
      totals[variant().launches[launch].kernel][trial] += least[trial][launch];
  }
  return totals;
}

void Search::time_steps(Tuning& tuning) {
  Session tuned = build(tuning);
  const StepBuffers buffers(default_.interface(), random_inputs(default_.interface(), 0));
  std::vector<double> before;
  std::vector<double> after;
  for (int round = 0; round < kRounds; ++round) {
    before.push_back(time_step(default_, buffers));
    after.push_back(time_step(tuned, buffers));
  }
  tuning.default_seconds = median_of(before);
  tuning.tuned_seconds = median_of(after);
}

}  // namespace camber
