#include "compiler/backends/cuda/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#include "compiler/backends/cuda/nvrtc_library.h"
#include "compiler/backends/parallel.h"

namespace camber::codegen {
namespace {

using NvrtcProgram = void*;
constexpr int kCompilationFailed = 6;

std::vector<SourceFile> gpu_headers() {
  std::vector<SourceFile> headers = embedded_headers();
  std::erase_if(headers, [](const SourceFile& header) { return !header.name.starts_with("compiler/backends/cuda/"); });
  return headers;
}

template <class Items, class Text>
std::vector<const char*> c_strings(const Items& items, Text text) {
  std::vector<const char*> pointers;
  for (const auto& item : items) pointers.push_back(std::invoke(text, item).c_str());
  return pointers;
}

}  // namespace

struct Nvrtc::Library {
  void* handle;

  // Every function returns a status, of which 0 is success.
  template <class... Arguments>
  int try_call(const char* name, Arguments... arguments) const {
    void* function = dlsym(handle, name);
    if (function == nullptr) fail(ErrorKind::Environment, "this NVRTC lacks {}; camber needs version 12 or 13", name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = try_call(name, arguments...); status != 0) {
      fail(ErrorKind::Environment, "{} failed with status {}", name, status);
    }
  }

  std::string fetch(NvrtcProgram program, const std::string& what) const {
    size_t size = 0;
    call(("nvrtcGet" + what + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    call(("nvrtcGet" + what).c_str(), program, bytes.data());
    return bytes;
  }
};

Nvrtc::Nvrtc(const CudaTarget& target)
    : target_(target), library_(std::make_shared<Library>(Library{open_nvrtc(target)})) {
  int major = 0;
  int minor = 0;
  library_->call("nvrtcVersion", &major, &minor);
  version_ = formatted("NVRTC {}.{}", major, minor);
  if (major < 12) fail(ErrorKind::Environment, "compiling for CUDA needs NVRTC 12 or 13, and this is {}", version_);
  int count = 0;
  library_->call("nvrtcGetNumSupportedArchs", &count);
  architectures_.resize(count);
  library_->call("nvrtcGetSupportedArchs", architectures_.data());
  std::erase_if(architectures_, [](int architecture) { return architecture < CudaTarget::kOldest; });
}

Nvrtc::CudaModule Nvrtc::compile(const SourceFile& module, const std::vector<std::string>& options) const {
  const std::vector<SourceFile> headers = gpu_headers();
  NvrtcProgram program = nullptr;
  library_->call("nvrtcCreateProgram", &program, module.text.c_str(), "kernels.cu", static_cast<int>(headers.size()),
                 c_strings(headers, &SourceFile::text).data(), c_strings(headers, &SourceFile::name).data());
  const std::shared_ptr<void> owner(program,
                                    [&](NvrtcProgram owned) { library_->try_call("nvrtcDestroyProgram", &owned); });
  const int status = library_->try_call("nvrtcCompileProgram", program, static_cast<int>(options.size()),
                                        c_strings(options, std::identity()).data());
  if (status != 0) {
    const std::string log = library_->fetch(program, "ProgramLog");
    fail(status == kCompilationFailed ? ErrorKind::Internal : ErrorKind::Environment,
         "{} failed with status {} on {}:\n{}", version_, status, module.name,
         log.substr(0, std::min<size_t>(log.find('\0'), 4000)));
  }
  return {SharedBytes::adopt(library_->fetch(program, "CUBIN")), SharedBytes::adopt(library_->fetch(program, "PTX"))};
}

std::vector<CodePiece> Nvrtc::build(std::vector<SourceFile> modules, int jobs, KernelCache& cache,
                                    const std::function<void(int, int)>& progress) const {
  if (!std::ranges::binary_search(architectures_, target_.architecture)) {
    fail(ErrorKind::Environment, "{} cannot compile for {}; it knows sm_{}", version_, target_.name(),
         joined(architectures_, ", sm_"));
  }
  // As on a CPU, a multiplication and an addition are fused only where the source says so.
  const std::vector<std::string> options = {formatted("--gpu-architecture=sm_{}", target_.architecture), "--std=c++17",
                                            "--fmad=false", "-w"};
  Fingerprint setting = Fingerprint::of(bytes_of(version_ + joined(options, " ")));
  for (const SourceFile& header : gpu_headers()) setting = setting.with(Fingerprint::of(bytes_of(header.text)));

  // Only sm_90a has wgmma, and no later chip takes its PTX. So their PTX is compiled apart, with mma in its place.
  const auto compile_both = [&](const SourceFile& module) {
    if (module.text.find("WarpgroupProduct::") == std::string::npos) return compile(module, options);
    std::vector<std::string> specific = options;
    std::vector<std::string> portable = options;
    specific[0] += 'a';
    portable[0] = formatted("--gpu-architecture=compute_{}", target_.architecture);
    return CudaModule{compile(module, specific).cubin, compile(module, portable).ptx};
  };

  std::vector<CudaModule> built(modules.size());
  std::mutex reporting;
  int done = 0;
  in_parallel(modules.size(), jobs, [&](size_t number) {
    const Fingerprint key = setting.with(Fingerprint::of(bytes_of(modules[number].text)));
    const std::optional<SharedBytes> cubin = cache.find(key.with(0));
    const std::optional<SharedBytes> ptx = cache.find(key.with(1));
    built[number] = cubin && ptx ? CudaModule{*cubin, *ptx} : compile_both(modules[number]);
    const std::scoped_lock lock(reporting);
    if (!cubin || !ptx) {
      cache.keep(key.with(0), built[number].cubin);
      cache.keep(key.with(1), built[number].ptx);
    }
    progress(++done, static_cast<int>(modules.size()));
  });
  std::vector<CodePiece> pieces;
  for (const auto& [cubin, ptx] : built)
    pieces.insert(pieces.end(), {{CodeFormat::Cubin, cubin}, {CodeFormat::Ptx, ptx}});
  return pieces;
}

}  // namespace camber::codegen
