// What a command is. Each has a file of its own and a line in commands.h; CLI11 stays inside command_line.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "artifact/plan.h"
#include "base/files.h"
#include "runtime/step.h"

namespace camber::cli {

enum class ExitStatus : uint8_t { Success, Mismatch, BadInput, Environment, Internal };

// A flag takes one value each time, unless it is a Pair, or Greedy: followed by any number of them. Both are optional.
enum class Use : uint8_t { Optional, Required, Pair, Greedy };

struct Option {
  // A bool is a flag. A vector may be repeated. Whatever the user leaves out keeps its value.
  using Target =
      std::variant<bool*, int*, double*, std::string*, Path*, std::optional<int>*, std::optional<double>*,
                   std::optional<std::string>*, std::optional<Path>*, std::vector<std::string>*, std::vector<Path>*>;

  std::string names;       // "-o,--output", or "ARTIFACT" for a positional one
  std::string value_name;  // "FILE"
  Target target;
  std::string help;
  Use use = Use::Optional;
  std::function<void()> after_parsing;  // for options that depend on each other
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are members of the command, and are filled in before run().
  virtual std::vector<Option> options() = 0;

  // Failures are thrown as Error.
  virtual ExitStatus run() = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();  // gives null if this build lacks the command

  // A group, such as `tank`, has this in place of `make`. It gives none if this build lacks the group.
  std::span<const CommandEntry> (*members)() = nullptr;
};

// `options`, followed by those of every command that runs a model, which fill in `load`.
std::vector<Option> with_load_options(LoadOptions& load, std::vector<Option> options);

// From the values of a repeated flag. `form` shows what one should look like: "KEY=VALUE".
Properties parse_assignments(std::string_view flag, std::string_view form, const std::vector<std::string>& words);

// Parses the arguments and runs the command that they name.
ExitStatus run_command_line(std::span<const CommandEntry> commands, int count, const char* const* words);

}  // namespace camber::cli
