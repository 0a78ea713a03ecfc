#include "runtime/plug_in/kernels.h"

#include <algorithm>

#include "base/kernel_cache.h"

namespace camber::plug_in {
namespace {

constexpr const char* kBuiltInEntry = "camber_entry";  // as in kernel_dialect.h

// A module's kernels come last, and each starts a line.
std::string with_one_kernel(std::string_view module, const std::string& symbol) {
  constexpr std::string_view kStart = "\n__kernel ";
  const size_t first = module.find(kStart);
  const size_t name = module.find(formatted(" {}(", symbol), first);
  if (name == std::string_view::npos) reject("the artifact is damaged: it lacks its kernel {}", in_quotes(symbol));
  const size_t start = module.rfind(kStart, name);
  return formatted("{}{}", module.substr(0, first), module.substr(start, module.find(kStart, name) - start));
}

Handle from_binary(const Driver& driver, std::string_view binary, const char* symbol) {
  return driver.make("load a kernel", &camber_driver::load, binary.data(), binary.size(), symbol);
}

Handle from_source(const Driver& driver, const std::string& source, const char* symbol, const Note& note) {
  KernelCache cache(note, "opencl");
  const Fingerprint key =
      Fingerprint::of(bytes_of(formatted("{}\n{}\n{}", driver.name(), driver.description(), source)));
  try {
    if (const std::optional<SharedBytes> kept = cache.find(key)) return from_binary(driver, kept->text(), symbol);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver may have changed under the same description
  }
  const void* data = nullptr;
  size_t size = 0;
  driver.call("compile a kernel", &camber_driver::compile, source.c_str(), &data, &size);
  const SharedBytes binary = SharedBytes::adopt(std::string(static_cast<const char*>(data), size));
  cache.keep(key, binary);
  return from_binary(driver, binary.text(), symbol);
}

}  // namespace

Handle load_kernel(const Driver& driver, std::string_view module, const std::string& symbol, const Note& note) {
  if (driver.code_format() != CodeFormat::OpenClC) return from_binary(driver, module, symbol.c_str());
  return from_source(driver, with_one_kernel(module.substr(0, module.find('\0')), symbol), symbol.c_str(), note);
}

Handle load_kernel(const Driver& driver, const BuiltInKernel& kernel) {
  if (driver.code_format() == CodeFormat::OpenClC) {
    return from_source(driver, formatted("#define CAMBER_PLUG_IN\n{}", kernel.opencl_c), kBuiltInEntry, {});
  }
  const auto code = std::ranges::find(kernel.amd, driver.targets().front(), &AmdCode::target);
  if (code == kernel.amd.end()) {
    fail(ErrorKind::Device, "this build of camber has no {} for {}; build it where clang 18 or newer knows that chip",
         kernel.symbol, driver.targets().front());
  }
  return from_binary(driver, code->object, kBuiltInEntry);
}

}  // namespace camber::plug_in
