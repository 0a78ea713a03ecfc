#include "cli/full/tank/commands.h"

#include "cli/commands.h"

namespace camber::cli {

std::span<const CommandEntry> tank_commands() {
  static constexpr auto kTankCommands = std::to_array<CommandEntry>({
      {"push", "Add an entry to a tank in a folder, and print its version", tank_push_command},
      {"pull", "Print the path of an entry's artifact, fetching, compiling and checking it if need be",
       tank_pull_command},
      {"list", "List a source's entries, or the cache's", tank_list_command},
      {"verify", "Check the cache's files against their hashes", tank_verify_command},
      {"pin", "Keep an entry through gc --all", tank_pin_command},
      {"remove", "Remove an entry from the cache", tank_remove_command},
      {"gc", "Remove replaced versions and unfinished downloads from the cache", tank_gc_command},
  });
  return kTankCommands;
}

}  // namespace camber::cli
