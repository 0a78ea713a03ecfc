#include "cli/console.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "tank/tree/push.h"

namespace camber::cli {
namespace {

class TankYank final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options = selector_options(entry_);
    options.insert(options.end(), {{"--in", "DIR", &folder_, "The tank", Use::Required},
                                   {"--undo", "", &undo_, "Offer the version again"},
                                   {"--cache", "DIR", &unused_cache_,
                                    "Accepted as by the other commands; a yank keeps nothing there"}});
    return options;
  }

  ExitStatus run() override {
    yank(entry_, folder_, undo_, {note});
    return ExitStatus::Success;
  }

 private:
  tank::Selector entry_;
  Path folder_;
  bool undo_ = false;
  std::optional<Path> unused_cache_;
};

}  // namespace

std::unique_ptr<Command> tank_yank_command() { return std::make_unique<TankYank>(); }

}  // namespace camber::cli
