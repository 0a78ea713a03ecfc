#include "compiler/backends/cuda/nvrtc_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "base/files.h"
#include "base/os/libraries.h"
#include "compiler/backends/tool_packages.h"

namespace camber::codegen {
namespace {

constexpr int kOldestRelease = 12;
constexpr int kNewestRelease = 13;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Both of NVIDIA's libraries return 0 for success.
template <class... Arguments>
bool succeeds(void* library, const char* symbol, Arguments... arguments) {
  void* function = library == nullptr ? nullptr : dlsym(library, symbol);
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// Of the driver's first GPU, or 0.
int present_architecture(void* driver) {
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;
  int gpu = 0;
  int major = 0;
  int minor = 0;
  const bool is_known = succeeds(driver, "cuInit", 0U) && succeeds(driver, "cuDeviceGet", &gpu, 0) &&
                        succeeds(driver, "cuDeviceGetAttribute", &major, kCapabilityMajor, gpu) &&
                        succeeds(driver, "cuDeviceGetAttribute", &minor, kCapabilityMinor, gpu);
  return is_known ? 10 * major + minor : 0;
}

struct Releases {
  std::vector<int> best_first;
  std::string reason;  // for leaving one out
};

// A driver loads nothing that a later major release of NVRTC compiled.
Releases releases_for(const CudaTarget& target) {
  void* driver = dlopen(library_file("cuda", "1").c_str(), RTLD_NOW);
  int version = 0;
  const bool has_old_driver = succeeds(driver, "cuDriverGetVersion", &version) && version / 1000 < kNewestRelease;
  const bool is_for_orin = target.architecture == CudaTarget::kJetsonOrin;
  const int present = has_old_driver || is_for_orin ? present_architecture(driver) : 0;
  if (has_old_driver && present == target.architecture) {
    return {{kOldestRelease}, ", since this machine's driver cannot load what a later one compiles"};
  }
  if (is_for_orin && present != target.architecture) {
    return {{kOldestRelease}, ", since JetPack 6's driver cannot load what a later one compiles"};
  }
  if (has_old_driver && present > target.architecture) return {{kOldestRelease, kNewestRelease}};
  return {{kNewestRelease, kOldestRelease}};
}

void* open_chosen_or_best(const CudaTarget& target) {
  if (const std::string chosen = variable("CAMBER_NVRTC"); !chosen.empty()) {
    if (void* library = dlopen(chosen.c_str(), RTLD_NOW)) return library;
    fail(ErrorKind::Environment, "CAMBER_NVRTC names {}, which does not open: {}", in_quotes(chosen), dlerror());
  }
  const std::string home = variable("CUDA_HOME");
  const Path toolkit = home.empty() ? "/usr/local/cuda" : home;
  const auto [releases, reason] = releases_for(target);
  for (const int release : releases) {
    std::vector<Path> folders = {Path(), toolkit / "lib64", toolkit / "lib"};
    const Path in_package = release == kOldestRelease ? "nvidia/cuda_nvrtc/lib" : formatted("nvidia/cu{}/lib", release);
    for (Path& folder : in_package_folders(in_package)) folders.push_back(std::move(folder));
    for (const Path& folder : folders) {
      if (void* library = dlopen((folder / library_file("nvrtc", std::to_string(release))).c_str(), RTLD_NOW))
        return library;
    }
  }
  fail(ErrorKind::Environment,
       "compiling for {} needs NVRTC {}{}: install camber with its extra, camber[cuda]; or install the CUDA toolkit "
       "or its cuda-nvrtc package; or set CAMBER_NVRTC to the path of libnvrtc.so",
       target.name(), reason.empty() ? "12 or 13" : "12", reason);
}

// NVRTC opens this companion by its bare name, which finds it outside the library path only if it is loaded already.
void load_builtins_beside(void* nvrtc) {
  int major = 0;
  int minor = 0;
  Dl_info found = {};
  if (!succeeds(nvrtc, "nvrtcVersion", &major, &minor) || dladdr(dlsym(nvrtc, "nvrtcVersion"), &found) == 0) return;
  const std::string name = library_file("nvrtc-builtins", formatted("{}.{}", major, minor));
  std::error_code ignored;
  for (const Path& library : {Path(found.dli_fname), std::filesystem::canonical(found.dli_fname, ignored)}) {
    if (dlopen((library.parent_path() / name).c_str(), RTLD_NOW) != nullptr) return;
  }
}

}  // namespace

void* open_nvrtc(const CudaTarget& target) {
  void* library = open_chosen_or_best(target);
  load_builtins_beside(library);
  return library;
}

}  // namespace camber::codegen
