#include "runtime/cpu/kernel_library.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/os/pages.h"
#include "runtime/cpu/debugger_entry.h"

namespace camber::cpu {
namespace {

// The toolchain defines it in code that was compiled never to use that register.
constexpr std::string_view kLeavesX18 = "camber_leaves_x18";

// Only kernels that were compiled for a sanitizer import anything.
uint64_t find_in_process(std::string_view symbol) {
  return reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, std::string(symbol).c_str()));
}

}  // namespace

KernelLibrary::KernelLibrary(const ElfImage& image, bool is_x18_reserved) : pages_(image.size()) {
  if (is_x18_reserved && !image.defines(kLeavesX18)) {
    fail(ErrorKind::Environment,
         "the artifact's code may use the register x18, which this system keeps for itself; an earlier camber made it, "
         "so compile the model again");
  }
  ElfImage::Hooks hooks = image.place(pages_.bytes(), find_in_process);
  pages_.protect(image.access_by_page(page_size()));

  std::vector<NamedCode> named;
  for (const auto& [name, offset, size] : image.functions()) {
    functions_.emplace(name, offset);
    named.push_back({std::string(name), reinterpret_cast<uintptr_t>(&pages_.bytes()[offset]), size});
  }
  add_to_perf_map(named);
  debugger_entry_ = show_to_debuggers(pages_.bytes(), named);

  call(hooks.constructors);
  destructors_ = std::move(hooks.destructors);
}

abi::CpuKernel KernelLibrary::find(const std::string& symbol) const {
  const auto found = functions_.find(symbol);
  return found == functions_.end() ? nullptr : reinterpret_cast<abi::CpuKernel>(&pages_.bytes()[found->second]);
}

// UBSan would look for a type signature in front of each, where there is none.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
void KernelLibrary::call(const std::vector<uint64_t>& hooks) const {
  for (const uint64_t offset : hooks) reinterpret_cast<void (*)()>(&pages_.bytes()[offset])();
}

}  // namespace camber::cpu
