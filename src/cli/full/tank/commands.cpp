#include "cli/full/tank/commands.h"

#include "cli/commands.h"

namespace camber::cli {

std::span<const CommandEntry> tank_commands() {
  static constexpr auto kTankCommands = std::to_array<CommandEntry>({
      {"push", "Add an entry to a tank in a folder, and print its version", tank_push_command},
      {"yank", "Withdraw a version from a tank in a folder, so that only a pull that names it gets it",
       tank_yank_command},
      {"pull", "Print the path of an entry's artifact, fetching, compiling and checking it if need be",
       tank_pull_command},
      {"list", "List a source's entries, or the cache's", tank_list_command},
      {"verify", "Check the cache's files against their hashes", tank_verify_command},
      {"rollback", "Return an entry to its previous version, with no network, and print its path",
       tank_rollback_command},
      {"pin", "Keep an entry through gc --all; with --version, hold pulls at that version", tank_pin_command},
      {"remove", "Remove an entry from the cache", tank_remove_command},
      {"gc", "Remove unfinished downloads, and versions before the previous one, from the cache", tank_gc_command},
  });
  return kTankCommands;
}

}  // namespace camber::cli
