#include "compiler/backends/cpu/toolchain.h"

#include <charconv>
#include <cstdlib>
#include <mutex>

#include "base/os/process.h"
#include "compiler/backends/parallel.h"

namespace camber::codegen {
namespace {

constexpr int kOldestClang = 18;
constexpr int kNewestClangTried = 30;

#ifdef CAMBER_SANITIZE_KERNELS
constexpr bool kSanitizeKernels = true;  // their calls into AddressSanitizer resolve to this program's
#else
constexpr bool kSanitizeKernels = false;
#endif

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

// An architecture is followed by its extensions, each after a plus. On x86, clang takes those as flags of their own.
std::vector<std::string> architecture_flags(const Target& target) {
  std::vector<std::string> flags = {"-march="};
  for (const char letter : target.architecture) {
    if (letter == '+' && target.triple.starts_with("x86")) {
      flags.emplace_back("-m");
    } else {
      flags.back() += letter;
    }
  }
  return flags;
}

std::vector<std::string> compile_flags(const Target& target) {
  std::vector<std::string> flags = {formatted("--target={}", target.triple),
                                    "-std=c++20",
                                    "-O2",
                                    "-w",
                                    "-fPIC",
                                    "-fvisibility=hidden",
                                    "-ffreestanding",
                                    "-nostdlibinc",
                                    "-fno-exceptions",
                                    "-fno-rtti",
                                    "-fno-stack-protector",
                                    "-fno-asynchronous-unwind-tables",
                                    "-fno-math-errno",
                                    "-ffp-contract=off",
                                    "-fwrapv",
                                    "-fno-strict-aliasing"};
  for (std::string& flag : architecture_flags(target)) flags.push_back(std::move(flag));
  if (target.lanes == 16) flags.emplace_back("-mprefer-vector-width=512");
  if (!target.tuning.empty()) flags.push_back(formatted("-mtune={}", target.tuning));
  if (kSanitizeKernels)
    flags.insert(flags.end(), {"-fsanitize=address", "-mllvm", "-asan-stack=0", "-mllvm", "-asan-globals=0"});
  return flags;
}

}  // namespace

Clang::Clang(Target target) : target_(std::move(target)) {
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
    clang_ = *program;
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

void Clang::run(const std::vector<std::string>& arguments, std::string_view doing) const {
  std::vector<std::string> command = {clang_.string()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ProcessResult result = run_process(command);
  if (result.succeeded) return;
  // A diagnostic that points into generated source is camber's fault; a full disk or a missing linker is not.
  const bool points_at_source = result.output.find(" generated.") != std::string::npos;
  fail(points_at_source ? ErrorKind::Internal : ErrorKind::Environment, "{} failed while {}:\n{}", clang_.string(),
       doing, result.output.substr(0, 4000));
}

std::vector<CodePiece> Clang::build(std::vector<SourceFile> units, int jobs, KernelCache& cache,
                                    const std::function<void(int, int)>& progress) const {
  units.push_back({"memory.cpp", formatted("#include \"{}\"\n", kMemoryFunctionsHeader)});
  const TemporaryFolder folder;
  write_sources(folder.path(), embedded_headers());
  write_sources(folder.path(), units);

  const std::vector<std::string> flags = compile_flags(target_);
  Fingerprint setting = Fingerprint::of(bytes_of(version_ + joined(flags, " ")));
  for (const SourceFile& header : embedded_headers()) setting = setting.with(Fingerprint::of(bytes_of(header.text)));

  const auto object_of = [&](const SourceFile& unit) { return (folder.path() / (unit.name + ".o")).string(); };
  std::mutex reporting;
  int done = 0;
  in_parallel(units.size(), jobs, [&](size_t number) {
    const SourceFile& unit = units[number];
    const Fingerprint key = setting.with(Fingerprint::of(bytes_of(unit.text)));
    std::optional<SharedBytes> fresh;
    if (const std::optional<SharedBytes> cached = cache.find(key)) {
      write_sources(folder.path(), std::array{SourceFile{unit.name + ".o", std::string(cached->text())}});
    } else {
      std::vector<std::string> arguments = flags;
      arguments.insert(arguments.end(), {"-I", folder.path(), "-c", folder.path() / unit.name, "-o", object_of(unit)});
      run(arguments, "compiling kernels");
      fresh = map_file(object_of(unit));
    }
    const std::scoped_lock lock(reporting);
    if (fresh) cache.keep(key, *fresh);
    progress(++done, static_cast<int>(units.size()));
  });

  const Path library = folder.path() / "kernels.so";
  std::vector<std::string> arguments = {flags.front(), "-fuse-ld=lld",        "-shared", "-nostdlib",
                                        "-s",          "-Wl,--build-id=none", "-o",      library};
  if (!kSanitizeKernels) arguments.emplace_back("-Wl,-z,defs");
  for (const SourceFile& unit : units) arguments.push_back(object_of(unit));
  run(arguments, "linking kernels, which needs the lld package of the same version");
  return {{CodeFormat::Elf, map_file(library)}};
}

}  // namespace camber::codegen
