#include "compiler/backends/clang_program.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/os/process.h"

namespace camber::codegen {
namespace {

constexpr int kOldestClang = 18;
constexpr int kNewestClangTried = 30;

// The first line of its --version, if it is a clang that is new enough.
std::optional<std::string> usable_version(const Path& program) {
  constexpr std::string_view kLabel = "clang version ";
  const ProcessResult result = run_process({program.string(), "--version"});
  const std::string line = result.output.substr(0, result.output.find('\n'));
  const size_t label = line.find(kLabel);
  if (!result.succeeded || label == std::string::npos) return std::nullopt;
  int major = 0;
  std::from_chars(line.data() + label + kLabel.size(), line.data() + line.size(), major);
  return major >= kOldestClang ? std::optional(line) : std::nullopt;
}

}  // namespace

ClangProgram::ClangProgram() {
  const char* chosen = std::getenv("CAMBER_CLANG");
  const bool overridden = chosen != nullptr && *chosen != '\0';
  std::vector<std::string> names;
  for (int major = kNewestClangTried; major >= kOldestClang && !overridden; --major)
    names.push_back(formatted("clang-{}", major));
  names.emplace_back(overridden ? chosen : "clang");

  for (const std::string& name : names) {
    const std::optional<Path> program = find_program(name);
    const std::optional<std::string> version = program ? usable_version(*program) : std::nullopt;
    if (!program || !version) continue;
    path_ = *program;
    version_ = *version;
    return;
  }
  if (overridden)
    fail(ErrorKind::Environment, "CAMBER_CLANG names {}, which is not clang {} or newer", in_quotes(chosen),
         kOldestClang);
  fail(ErrorKind::Environment,
       "compiling needs clang {} or newer with lld: install them (apt install clang-19 lld-19), or set CAMBER_CLANG",
       kOldestClang);
}

void ClangProgram::run(const std::vector<std::string>& arguments, std::string_view doing) const {
  std::vector<std::string> command = {path_.string()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ProcessResult result = run_process(command);
  if (result.succeeded) return;
  // A diagnostic that points into generated source is camber's fault; a full disk or a missing linker is not.
  const bool points_at_source = result.output.find(" generated") != std::string::npos;
  fail(points_at_source ? ErrorKind::Internal : ErrorKind::Environment, "{} failed while {}:\n{}", path_.string(),
       doing, result.output.substr(0, 4000));
}

}  // namespace camber::codegen
