#include "tank/pull.h"

#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/layouts.h"
#include "cli/full/tank/output.h"
#include "cli/full/tank/stores.h"
#include "tank/stores/shark_index.h"
#include "tank/tree/machine.h"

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
    std::vector<Option> options = store_.added_to(selector_options(wanted_));
    options.insert(options.end(),
                   {{"--update", "", &update_, "Ask the source for a newer entry; use the cache if it is out of reach"},
                    {"--force", "", &force_, "Fetch, compile and check again, whatever the cache has"},
                    {"--progress-lines", "", &progress_lines_, "Report progress as lines for a program to read"}});
    return shark_.added_to(options);
  }

  ExitStatus run() override {
    if (update_ + force_ + store_.network.offline > 1) reject("give only one of --update, --force and --offline");
    shark_.apply_to(wanted_, store_.layout);
    PullProgress progress(progress_lines_);
    tank::Observer observer = noting_observer();
    observer.progress = std::bind_front(&PullProgress::update, &progress);
    const tank::Cache cache(store_.cache, observer);
    const std::unique_ptr<tank::Layout> layout = open_layout(store_, cache);
    tank::Source source(store_.from ? *store_.from : cached_source_of(cache, store_.layout, wanted_), store_.network,
                        observer);
    const tank::Query query = {store_.layout, source.location(), wanted_, store_.machine()};

    const InterruptCleanup cleanup;
    try {
      const tank::Record record = pull(cache, *layout, source, query, freshness());
      tank::note_other_version(wanted_.version, record.offer.id.version, observer);
      store_.as_json ? print_json(cache, record) : print_line("{}", cache.path_of(record).string());
      return ExitStatus::Success;
    } catch (const tank::Mismatch& mismatch) {
      write_to_stderr(formatted("camber: error: {}\n", mismatch.what()));
      return ExitStatus::Mismatch;
    }
  }

 private:
  tank::Freshness freshness() const {
    return force_ ? tank::Freshness::Force : update_ ? tank::Freshness::Update : tank::Freshness::Cached;
  }

  tank::Selector wanted_;
  StoreFlags store_;
  SharkFlags shark_;
  bool update_ = false;
  bool force_ = false;
  bool progress_lines_ = false;
};

}  // namespace

std::unique_ptr<Command> tank_pull_command() { return std::make_unique<TankPull>(); }

}  // namespace camber::cli
