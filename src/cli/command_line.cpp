#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "base/version.h"
#include "cli/command.h"
#include "cli/console.h"

namespace camber::cli {
namespace {

// Stricter than CLI11, which takes "010" for eight and "nan" for a number.
template <class Value>
void store(Value& target, const std::string& flag, const std::string& text) {
  if constexpr (std::is_arithmetic_v<Value>) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (error != std::errc() || stop != end || !std::isfinite(target)) {
      reject("{} takes {}, not {}", flag, std::is_integral_v<Value> ? "a whole number" : "a number", in_quotes(text));
    }
  } else {
    target = text;
  }
}

template <class Value>
void store(std::optional<Value>& target, const std::string& flag, const std::string& text) {
  store(target.emplace(), flag, text);
}

template <class Value>
void store(std::vector<Value>& target, const std::string& flag, const std::string& text) {
  store(target.emplace_back(), flag, text);
}

template <class Target>
void declare(CLI::App& parser, const Option& option, Target* target) {
  const auto store_all = [target, flag = option.names](const CLI::results_t& values) {
    for (const std::string& value : values) store(*target, flag, value);
    return true;
  };
  CLI::Option* declared = parser.add_option(option.names, CLI::callback_t(store_all), option.help);
  declared->type_name(option.value_name)->required(option.use == Use::Required);
  if constexpr (std::is_same_v<Target, std::vector<std::string>> || std::is_same_v<Target, std::vector<Path>>) {
    if (option.use == Use::Greedy || declared->get_positional()) declared->expected(-1);
    if (option.use == Use::Pair) declared->type_size(2);
    declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

void declare(CLI::App& parser, const Option& option, bool* target) {
  parser.add_flag_callback(option.names, [target] { *target = true; }, option.help)->disable_flag_override();
}

std::vector<CommandEntry> built_among(std::span<const CommandEntry> commands) {
  std::vector<CommandEntry> built(commands.begin(), commands.end());
  std::erase_if(built, [](const CommandEntry& entry) {
    return entry.members != nullptr ? entry.members().empty() : entry.make() == nullptr;
  });
  return built;
}

void require_command(std::span<const CommandEntry> commands, std::span<const CommandEntry> built,
                     std::string_view word) {
  if (word.starts_with('-') || std::ranges::count(built, word, &CommandEntry::name) > 0) return;
  const std::string names = joined(built, ", ", [](const CommandEntry& entry) { return entry.name; });
  if (std::ranges::count(commands, word, &CommandEntry::name) > 0) {
    fail(ErrorKind::Environment,
         "this build of camber has only the runtime ({}); use {} on a machine with the whole package", names,
         in_quotes(word));
  }
  reject("unknown command {}; the commands are {}", in_quotes(word), names);
}

// `program` is the words that led here: "camber", or "camber tank".
ExitStatus run_among(std::span<const CommandEntry> commands, const std::string& program, const char* summary, int count,
                     const char* const* words) {
  const std::vector<CommandEntry> built = built_among(commands);
  if (count > 1) require_command(commands, built, words[1]);
  for (const CommandEntry& group : built) {
    if (group.members == nullptr || count < 2 || std::string_view(words[1]) != group.name) continue;
    return run_among(group.members(), program + " " + group.name, group.summary, count - 1, words + 1);
  }
  CLI::App parser(summary, program);
  parser.set_version_flag("--version", formatted("camber {}", version()));
  parser.require_subcommand(0, 1);

  std::map<std::string, std::unique_ptr<Command>> by_name;
  for (const CommandEntry& entry : built) {
    CLI::App& subparser = *parser.add_subcommand(entry.name, entry.summary);
    if (entry.members != nullptr) continue;
    const std::vector<Option> options = (by_name[entry.name] = entry.make())->options();
    for (const Option& option : options) {
      std::visit([&](auto* target) { declare(subparser, option, target); }, option.target);
    }
    subparser.callback([options] {
      for (const Option& option : options) {
        if (option.after_parsing) option.after_parsing();
      }
    });
  }

  try {
    parser.parse(count, words);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    parser.exit(request, text);
    write_to_stdout(text.str());
    return ExitStatus::Success;
  } catch (const CLI::ParseError& error) {
    const auto chosen = parser.get_subcommands();
    reject("{}; see {} {}--help", printable(error.what()), program, chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }
  if (parser.get_subcommands().empty() || !by_name.contains(parser.get_subcommands()[0]->get_name())) {
    write_to_stderr(parser.help());
    return ExitStatus::BadInput;
  }
  return by_name.at(parser.get_subcommands()[0]->get_name())->run();
}

}  // namespace

ExitStatus run_command_line(std::span<const CommandEntry> commands, int count, const char* const* words) {
  return run_among(commands, "camber", "Compiles camera models ahead of time, and runs them.", count, words);
}

}  // namespace camber::cli
