#include "tools/compile/model_cache.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "artifact/reader.h"
#include "base/cache_folder.h"
#include "base/version.h"
#include "compiler/onnx/data_files.h"
#include "compiler/targets.h"
#include "runtime/device_choice.h"
#include "tank/disk.h"
#include "tools/compile/compile_request.h"
#include "tools/compile/compiler_build.h"
#include "tools/compile/this_machine.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kDefaultLimitMb = 4096;

class Key {
 public:
  std::string hex() const { return value_.hex(); }

  void add(std::string_view text) { value_ = value_.with(Fingerprint::of(bytes_of(text))); }
  void add(int64_t number) { value_ = value_.with(number); }
  void add_content(const Path& file) { add(read_whole(file).text()); }

  void add(const Properties& properties) {
    add(std::ssize(properties));
    for (const auto& [name, value] : properties) {
      add(name);
      add(value);
    }
  }

  void add(const std::vector<std::string>& names) {
    add(std::ssize(names));
    for (const std::string& name : names) add(name);
  }

  void add(const ModelRequest& request) {
    // A field that the request gains does not compile until it is here.
    const auto& [files, openpilot, precision, shapes, bound, states, settings, extract, keep_exact] = request;
    add(std::ssize(files));
    for (const Path& file : files) {
      add_content(file);
      for (const Path& data : external_data_files(file)) {
        add(data.lexically_relative(file.parent_path()).string());
        add_content(data);
      }
    }
    add(int64_t{openpilot});
    add(precision);
    add(shapes);
    add(states);
    add(settings);
    add(extract);
    add(keep_exact);
    for (const auto& [name, value] : bound) {
      add(name);
      if (const Tensor* tensor = std::get_if<Tensor>(&value)) {
        add(formatted("{} {}", name_of(tensor->dtype()), to_string(tensor->shape())));
        add(tensor->bytes().text());
      } else {
        add_content(std::get<Path>(value));
      }
    }
  }

 private:
  Fingerprint value_;
};

std::vector<std::string> targets_of(const CachedRequest& request) {
  if (!request.targets.empty()) return request.targets;
  if (request.device == "auto") return {"host"};
  const std::shared_ptr<const Device> device = devices_named(request.device, built_in_backends()).front();
  if (request.device == "cpu") return {"host"};
  if (request.device.starts_with("opencl")) return {"opencl"};
  const std::vector<std::string> own = device->targets();
  if (!own.empty() && own.front().starts_with("opencl")) return {"opencl"};
  return {request.device == "cuda" || own.empty() ? "cuda" : own.front()};
}

// Machines may share a cache, so the key has what `host` and its like mean on this one.
std::string key_of(const CompileRequest& request) {
  std::vector<std::string> variants;
  const CompileOptions options = {
      .targets = request.artifact.targets, .precision = precision_of(request.model), .present_gpu = present_gpu};
  for (const ResolvedTarget& each : resolve_targets(options)) {
    variants.push_back(each.target.name + (each.precision == Precision::Fast ? "=fast" : ""));
  }
  Key key;
  key.add(formatted("{} {}", version(), compiler_build()));
  key.add(variants);
  key.add(int64_t{request.artifact.tune});
  key.add(request.model);
  return key.hex();
}

uint64_t limit_in_bytes() {
  const char* const given = std::getenv("CAMBER_CACHE_LIMIT_MB");
  const std::string_view text = given != nullptr ? given : "";
  uint32_t limit = kDefaultLimitMb;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), limit);
  if (!text.empty() && (error != std::errc() || end != text.end())) {
    reject("CAMBER_CACHE_LIMIT_MB must be a whole number of megabytes, not {}", in_quotes(text));
  }
  return uint64_t{limit} << 20;
}

// Gives none for an entry that is missing or damaged.
Descriptor open_entry(const Path& entry) {
  Descriptor file = tank::open_regular_file(entry);
  if (!file) return {};
  try {
    Artifact(file.path()).verify_all_sections();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    return {};
  }
  std::error_code read_only;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), read_only);
  return file;
}

// Removes what has gone unused for longest. Only files that are named by a key are camber's to remove.
void evict(const Path& cache, uint64_t limit, const Path& spared) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, Path>> entries;
  uint64_t total = 0;
  for (const char* folder : {"models", "kernels"}) {
    for (const Path& file : tank::children_of(cache / folder)) {
      const std::string stem = file.stem().string();
      if (stem.size() != Key().hex().size() || stem.find_first_not_of("0123456789abcdef") != std::string::npos)
        continue;
      std::error_code gone;
      const uint64_t size = fs::file_size(file, gone);
      if (gone) continue;
      total += size;
      if (file != spared) entries.emplace_back(fs::last_write_time(file, gone), size, file);
    }
  }
  std::ranges::sort(entries);
  for (const auto& [used, size, file] : entries) {
    if (total <= limit) break;
    std::error_code gone;
    fs::remove(file, gone);
    total -= size;
  }
}

}  // namespace

Descriptor open_cached(const CachedRequest& request, const Observer& observer) {
  const std::optional<Path> cache = cache_folder();
  if (!cache) fail(ErrorKind::Environment, "there is no home folder for the cache; set CAMBER_CACHE_DIR");
  const uint64_t limit = limit_in_bytes();
  CompileRequest compilation = {
      .model = request.model, .artifact = {.targets = targets_of(request), .tune = request.tune}, .jobs = request.jobs};
  const std::string key = key_of(compilation);
  const Path entry = *cache / "models" / (key + ".camber");
  if (Descriptor found = open_entry(entry)) return found;

  // Keys share a few lock files, since one that was removed could be held twice.
  std::optional<tank::FileLock> lock;
  try {
    lock.emplace(*cache / "models" / "locks" / key.substr(0, 2), tank::FileLock::Mode::Exclusive, [] {});
  } catch (const Error& error) {
    fail(ErrorKind::Environment, "{}; set CAMBER_CACHE_DIR to a folder for compiled models", error.what());
  }
  if (Descriptor found = open_entry(entry)) return found;

  const TemporaryFolder folder;
  compilation.artifact.output = folder.path() / "model.camber";
  compile(compilation, observer);
  if (key_of(compilation) != key) reject("the model's files changed while they were being compiled");
  write_file(entry, map_file(compilation.artifact.output).span());
  evict(*cache, limit, entry);
  Descriptor compiled = tank::open_regular_file(compilation.artifact.output);
  if (!compiled) fail(ErrorKind::Environment, "cannot open the compiled model: {}", errno_text());
  return compiled;
}

}  // namespace camber
