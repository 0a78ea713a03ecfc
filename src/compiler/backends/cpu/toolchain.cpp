#include "compiler/backends/cpu/toolchain.h"

#include <mutex>

#include "compiler/backends/parallel.h"

namespace camber::codegen {
namespace {

#ifdef CAMBER_SANITIZE_KERNELS
constexpr bool kSanitizeKernels = true;  // their calls into AddressSanitizer resolve to this program's
#else
constexpr bool kSanitizeKernels = false;
#endif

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
  // macOS keeps that register for itself.
  if (target.triple.starts_with("aarch64")) flags.insert(flags.end(), {"-ffixed-x18", "-DCAMBER_LEAVES_X18"});
  if (target.lanes == 16) flags.emplace_back("-mprefer-vector-width=512");
  if (!target.tuning.empty()) flags.push_back(formatted("-mtune={}", target.tuning));
  if (kSanitizeKernels)
    flags.insert(flags.end(), {"-fsanitize=address", "-mllvm", "-asan-stack=0", "-mllvm", "-asan-globals=0"});
  return flags;
}

}  // namespace

std::vector<CodePiece> Clang::build(std::vector<SourceFile> units, int jobs, KernelCache& cache,
                                    const std::function<void(int, int)>& progress) const {
  units.push_back({"memory.cpp", formatted("#include \"{}\"\n", kMemoryFunctionsHeader)});
  const TemporaryFolder folder;
  write_sources(folder.path(), embedded_headers());
  write_sources(folder.path(), units);

  const std::vector<std::string> flags = compile_flags(target_);
  Fingerprint setting = Fingerprint::of(bytes_of(clang_.version() + joined(flags, " ")));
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
      clang_.compile(arguments, "compiling kernels");
      fresh = map_file(object_of(unit));
    }
    const std::scoped_lock lock(reporting);
    if (fresh) cache.keep(key, *fresh);
    progress(++done, static_cast<int>(units.size()));
  });

  const Path library = folder.path() / "kernels.so";
  std::vector<std::string> options = {"--strip-all", "--build-id=none"};
  if (!kSanitizeKernels) options.emplace_back("-zdefs");
  std::vector<Path> objects;
  objects.reserve(units.size());
  for (const SourceFile& unit : units) objects.emplace_back(object_of(unit));
  clang_.link(target_.triple, options, objects, library);
  return {{CodeFormat::Elf, map_file(library)}};
}

}  // namespace camber::codegen
