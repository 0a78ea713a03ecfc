#include "compiler/backends/amd/toolchain.h"

#include <mutex>

#include "compiler/backends/parallel.h"

namespace camber::codegen::amd {
namespace {

// Private arrays stay out of shared memory, since indexing it needs a dispatch packet, which no driver has over USB.
std::vector<std::string> flags_for(const std::string& chip) {
  return {"-x",
          "hip",
          "--offload-device-only",
          "--no-gpu-bundle-output",
          "--offload-arch=" + chip,
          "-nogpuinc",
          "-nogpulib",
          "-mcumode",
          "-fuse-cuid=none",
          "-std=c++20",
          "-O2",
          "-w",
          "-ffp-contract=off",
          "-fwrapv",
          "-fno-strict-aliasing",
          "-mllvm",
          "-disable-promote-alloca-to-lds"};
}

}  // namespace

std::vector<CodePiece> HipClang::build(std::vector<SourceFile> modules, int jobs, KernelCache& cache,
                                       const std::function<void(int, int)>& progress) const {
  std::vector<SourceFile> headers = embedded_headers();
  std::erase_if(headers, [](const SourceFile& header) { return !header.name.starts_with("compiler/backends/amd/"); });
  const std::vector<std::string> flags = flags_for(chip_);
  const std::string setting =
      version() + joined(flags, " ") + joined(headers, "", [](const SourceFile& header) { return header.text; });
  const TemporaryFolder folder;
  write_sources(folder.path(), headers);

  std::vector<CodePiece> pieces(modules.size());
  std::mutex reporting;
  int done = 0;
  in_parallel(modules.size(), jobs, [&](size_t number) {
    const SourceFile& module = modules[number];
    const Fingerprint key = Fingerprint::of(bytes_of(setting + module.text));
    const std::optional<SharedBytes> cached = cache.find(key);
    const Path object = folder.path() / (module.name + ".hsaco");
    if (!cached) {
      write_sources(folder.path(), {&module, 1});
      std::vector<std::string> arguments = flags;
      const Path unlinked = folder.path() / (module.name + ".o");
      // With -c, the driver would go on to look for an lld, which zig has only inside itself.
      arguments.insert(arguments.end(), {"-S", "-Xclang", "-emit-obj"});
      arguments.insert(arguments.end(), {"-I", folder.path(), folder.path() / module.name, "-o", unlinked});
      clang_.compile(arguments, formatted("compiling kernels for {}", chip_));
      clang_.link("amdgcn-amd-amdhsa", {"--no-undefined"}, {unlinked}, object);
    }
    pieces[number] = {CodeFormat::Elf, cached ? *cached : map_file(object)};
    const std::scoped_lock lock(reporting);
    if (!cached) cache.keep(key, pieces[number].bytes);
    progress(++done, static_cast<int>(modules.size()));
  });
  return pieces;
}

}  // namespace camber::codegen::amd
