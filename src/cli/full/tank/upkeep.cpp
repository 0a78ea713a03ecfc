#include "tank/upkeep.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "cli/full/tank/output.h"

namespace camber::cli {
namespace {

// A command that works on the cache alone.
class CacheCommand : public Command {
 public:
  std::vector<Option> options() final {
    std::vector<Option> options = own_options();
    options.push_back(cache_option(folder_));
    return options;
  }

  ExitStatus run() final { return run_on({folder_, {note}}); }

 protected:
  tank::Selector selector_;

 private:
  virtual std::vector<Option> own_options() = 0;
  virtual ExitStatus run_on(const tank::Cache& cache) = 0;

  std::optional<Path> folder_;
};

ExitStatus report(const tank::Freed& freed) {
  print_line("removed {} {}, and freed {}", freed.entries, freed.entries == 1 ? "entry" : "entries",
             size_text(freed.bytes));
  return ExitStatus::Success;
}

class TankVerify final : public CacheCommand {
  std::vector<Option> own_options() override {
    std::vector<Option> options = selector_options(selector_, Use::Optional);
    options.push_back({"--json", "", &as_json_, "Print JSON"});
    return options;
  }

  ExitStatus run_on(const tank::Cache& cache) override {
    const std::vector<tank::Finding> findings = verify(cache, selector_);
    as_json_ ? print_json(findings) : print(findings);
    if (std::ranges::all_of(findings, [](const tank::Finding& finding) { return finding.damaged.empty(); })) {
      return ExitStatus::Success;
    }
    note("the next pull of a damaged entry repairs it");
    return ExitStatus::Mismatch;
  }

  static void print(const std::vector<tank::Finding>& findings) {
    for (const auto& [record, damaged] : findings) {
      const std::string entry =
          record ? formatted("{} from {}", record->offer.id.describe(), record->query.source) : "a record";
      print_line("{:<7}  {}", damaged.empty() ? "ok" : "DAMAGED", entry);
      for (const Path& path : damaged) print_line("{:<7}  {}", "", printable(path.string()));
    }
  }

  bool as_json_ = false;
};

class TankPin final : public CacheCommand {
  std::vector<Option> own_options() override {
    std::vector<Option> options = selector_options(selector_);
    options.push_back({"--undo", "", &undo_, "Take the pin out again"});
    return options;
  }

  ExitStatus run_on(const tank::Cache& cache) override {
    undo_ ? unpin(cache, selector_) : pin(cache, selector_);
    return ExitStatus::Success;
  }

  bool undo_ = false;
};

class TankRollback final : public CacheCommand {
  std::vector<Option> own_options() override {
    std::vector<Option> options = selector_options(selector_);
    options.push_back({"--json", "", &as_json_, "Print JSON, as pull does"});
    return options;
  }

  ExitStatus run_on(const tank::Cache& cache) override {
    const Pulled restored = describe_entry(cache, roll_back(cache, selector_).front());
    note(formatted("pulls now give {}, until one has --update", restored.record.offer.id.describe()));
    as_json_ ? print_json(restored) : print_line("{}", restored.path.string());
    return ExitStatus::Success;
  }

  bool as_json_ = false;
};

class TankRemove final : public CacheCommand {
  std::vector<Option> own_options() override { return selector_options(selector_); }
  ExitStatus run_on(const tank::Cache& cache) override { return report(remove_entries(cache, selector_)); }
};

class TankGc final : public CacheCommand {
  std::vector<Option> own_options() override {
    return {{"--all", "", &all_, "Also remove every entry that is not pinned"}};
  }

  ExitStatus run_on(const tank::Cache& cache) override { return report(collect_garbage(cache, all_)); }

  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> tank_verify_command() { return std::make_unique<TankVerify>(); }
std::unique_ptr<Command> tank_pin_command() { return std::make_unique<TankPin>(); }
std::unique_ptr<Command> tank_rollback_command() { return std::make_unique<TankRollback>(); }
std::unique_ptr<Command> tank_remove_command() { return std::make_unique<TankRemove>(); }
std::unique_ptr<Command> tank_gc_command() { return std::make_unique<TankGc>(); }

}  // namespace camber::cli
