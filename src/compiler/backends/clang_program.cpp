#include "compiler/backends/clang_program.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/os/process.h"
#include "compiler/backends/tool_packages.h"

namespace camber::codegen {
namespace {

constexpr int kOldestClang = 18;
constexpr int kNewestClangTried = 30;

// The first line of what `command` prints, if that names a clang that is new enough.
std::optional<std::string> usable_version(const std::vector<std::string>& command) {
  constexpr std::string_view kLabel = "clang version ";
  const ProcessResult result = run_process(command);
  const std::string line = result.output.substr(0, result.output.find('\n'));
  const size_t label = line.find(kLabel);
  if (!result.succeeded || label == std::string::npos) return std::nullopt;
  int major = 0;
  std::from_chars(line.data() + label + kLabel.size(), line.data() + line.size(), major);
  return major >= kOldestClang ? std::optional(line) : std::nullopt;
}

}  // namespace

ClangProgram::ClangProgram() {
  if (const char* chosen = std::getenv("CAMBER_CLANG"); chosen != nullptr && *chosen != '\0') {
    if (adopt(chosen, Path(chosen).filename() == "zig")) return;
    fail(ErrorKind::Environment, "CAMBER_CLANG names {}, which is not clang {} or newer", in_quotes(chosen),
         kOldestClang);
  }
  for (const Path& zig : in_package_folders("ziglang/zig")) {
    if (adopt(zig, true)) return;
  }
  for (int major = kNewestClangTried; major >= kOldestClang; --major) {
    if (adopt(formatted("clang-{}", major), false)) return;
  }
  if (adopt("clang", false)) return;
  fail(ErrorKind::Environment,
       "compiling needs clang {} or newer with lld: install them (apt install clang-19 lld-19, or pip install ziglang "
       "beside camber's Python package), or set CAMBER_CLANG",
       kOldestClang);
}

bool ClangProgram::adopt(const std::string& name, bool is_zig) {
  const std::optional<Path> program = find_program(name);
  if (!program) return false;
  std::vector<std::string> command = {*program, "--version"};
  if (is_zig) command.insert(command.begin() + 1, "clang");
  const std::optional<std::string> version = usable_version(command);
  if (!version) return false;
  path_ = *program;
  is_zig_ = is_zig;
  version_ = *version;
  return true;
}

// `zig clang` is clang's own driver. `zig cc` would add flags, headers and a cache of its own.
void ClangProgram::compile(const std::vector<std::string>& arguments, std::string_view doing) const {
  std::vector<std::string> all = arguments;
  if (is_zig_) all.insert(all.begin(), "clang");
  run(all, doing);
}

// The driver inside zig cannot start the linker inside zig. Any other knows best where its own is.
void ClangProgram::link(std::string_view triple, const std::vector<std::string>& options,
                        const std::vector<Path>& objects, const Path& output) const {
  std::vector<std::string> arguments = {formatted("--target={}", triple), "-fuse-ld=lld", "-nostdlib"};
  if (is_zig_) arguments = {"ld.lld", "--hash-style=gnu", "--eh-frame-hdr"};
  for (const std::string& option : options) arguments.push_back(is_zig_ ? option : "-Wl," + option);
  arguments.insert(arguments.end(), {"-shared", "-o", output});
  arguments.insert(arguments.end(), objects.begin(), objects.end());
  run(arguments, is_zig_ ? "linking kernels" : "linking kernels, which needs the lld package of the same version");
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
