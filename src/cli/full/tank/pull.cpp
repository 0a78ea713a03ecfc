#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_flags.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "cli/full/tank/output.h"

namespace camber::cli {
namespace {

// A bar for people, or lines for a program that shows its own.
class PullProgress {
 public:
  explicit PullProgress(bool as_lines) : as_lines_(as_lines) {}

  void update(std::string_view stage, int64_t done, int64_t total) {
    if (as_lines_) return print(stage, done, total);
    if (stage != "download") return bar_.update(stage, done, total);
    const int shift = total > 0 && total < (10 << 20) ? 10 : 20;
    const int64_t units = (total + (int64_t{1} << shift) - 1) >> shift;
    bar_.update(shift == 10 ? "download (KiB)" : "download (MiB)", done == total ? units : done >> shift, units);
  }

 private:
  void print(std::string_view stage, int64_t done, int64_t total) {
    const tank::Clock::time_point now = tank::Clock::now();
    const bool is_news = std::exchange(stage_, std::string(stage)) != stage || (total > 0 && done == total);
    if (!is_news && now - printed_at_ < std::chrono::milliseconds(50)) return;
    printed_at_ = now;
    write_to_stderr(formatted("camber: progress: {} {} {}\n", stage, done, total));
  }

  bool as_lines_;
  ProgressBar bar_;
  std::string stage_;
  tank::Clock::time_point printed_at_;
};

class TankPull final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options = with_store_options(request_.store, as_json_, selector_options(request_.wanted));
    options.insert(
        options.end(),
        {{"--update", "", &request_.update, "Ask the source for a newer entry; use the cache if it is out of reach"},
         {"--force", "", &request_.force, "Fetch, compile and check again, whatever the cache has"},
         {"--progress-lines", "", &progress_lines_, "Report progress as lines for a program to read"},
         {"--frontend", "NAME", &request_.frontend, "For shark: torch (the default), tf or tflite"},
         {"--batch-size", "N", &request_.batch_size, "For shark: the model's batch size (default 1)"},
         {"--dynamic", "", &request_.is_dynamic, "For shark: the model with dynamic shapes"},
         {"--tuned", "NAME", &request_.tuned, "For shark: the model tuned for this, such as cuda"},
         {"--sha256", "HASH", &request_.sha256, "For the URL of an ONNX file: the hash that it must have"},
         {"--fallback", "MODEL.onnx...", &fallback_, "Make the entry from these if the source cannot give it",
          Use::Greedy}});
    return flags_.added_to(options);
  }

  ExitStatus run() override try {
    request_.model = flags_.request(fallback_);
    const InterruptCleanup cleanup;
    PullProgress progress(progress_lines_);
    const Pulled pulled = pull_entry(request_, {note, std::bind_front(&PullProgress::update, &progress)}).value();
    as_json_ ? print_json(pulled) : print_line("{}", pulled.path.string());
    return ExitStatus::Success;
  } catch (const tank::Mismatch& mismatch) {
    return report(mismatch);
  }

 private:
  PullRequest request_;
  ModelFlags flags_;
  std::vector<Path> fallback_;
  bool as_json_ = false;
  bool progress_lines_ = false;
};

}  // namespace

std::unique_ptr<Command> tank_pull_command() { return std::make_unique<TankPull>(); }

}  // namespace camber::cli
