#include "base/kernel_cache.h"

#include "base/cache_folder.h"

namespace camber {
namespace {

// An entry is this seal, then the code.
std::string seal_of(const Fingerprint& key, const SharedBytes& code) {
  return Fingerprint::of(code.span()).with(key).hex();
}

}  // namespace

KernelCache::KernelCache(std::function<void(const std::string&)> note, std::string_view subfolder)
    : folder_(cache_folder()), note_(std::move(note)) {
  if (folder_) *folder_ /= subfolder;
}

std::optional<SharedBytes> KernelCache::find(const Fingerprint& key) const {
  if (!folder_) return std::nullopt;
  SharedBytes entry;
  try {
    entry = map_file(*folder_ / key.hex());
  } catch (const Error&) {
    return std::nullopt;
  }
  const size_t seal_size = key.hex().size();
  if (entry.size() < seal_size) return std::nullopt;
  SharedBytes code = entry.slice(seal_size, entry.size() - seal_size);
  return entry.text().starts_with(seal_of(key, code)) ? std::optional(code) : std::nullopt;
}

void KernelCache::keep(const Fingerprint& key, const SharedBytes& code) {
  try {
    if (!folder_) fail(ErrorKind::Environment, "there is no home folder");
    std::error_code ignored;  // the write then fails, and names the cause
    std::filesystem::create_directories(*folder_, ignored);
    write_file(*folder_ / key.hex(), bytes_of(seal_of(key, code).append(code.text())));
  } catch (const Error& error) {
    if (note_) std::exchange(note_, {})(formatted("kernels are not cached ({}); set CAMBER_CACHE_DIR", error.what()));
  }
}

}  // namespace camber
