#include "tank/stores/shark_names.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "tank/disk.h"

namespace camber::tank {
namespace {

constexpr std::array<std::string_view, 3> kFrontends = {"torch", "tf", "tflite"};
constexpr std::string_view kDynamic = "dynamic_";
constexpr std::string_view kBatch = "_BS";
constexpr std::string_view kExtension = ".mlir";

bool is_frontend(std::string_view word) { return std::ranges::count(kFrontends, word) > 0; }

// Takes "_BS4" off the end of `text`.
int take_batch_size(std::string_view& text) {
  const size_t start = text.rfind(kBatch);
  if (start == std::string_view::npos) return 1;
  const std::string_view digits = text.substr(start + kBatch.size());
  int size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  if (error != std::errc() || end != digits.data() + digits.size()) return 1;
  text = text.substr(0, start);
  return size;
}

// Reads [dynamic_]FRONTEND[_TUNED].
SharkEntry entry_with_form(std::string_view name, std::string_view form, int batch_size) {
  const bool is_dynamic = form.starts_with(kDynamic);
  form.remove_prefix(is_dynamic ? kDynamic.size() : 0);
  const std::string_view frontend = form.substr(0, form.find('_'));
  form.remove_prefix(std::min(frontend.size() + 1, form.size()));
  return {std::string(name), std::string(frontend), batch_size, is_dynamic, std::string(form)};
}

std::string form_of(const SharkEntry& entry) {
  return formatted("{}{}{}{}", entry.is_dynamic ? kDynamic : "", entry.frontend, entry.tuned.empty() ? "" : "_",
                   entry.tuned);
}

std::string batch_suffix(int size) { return size == 1 ? "" : formatted("{}{}", kBatch, size); }

}  // namespace

SharkEntry SharkEntry::of(const Selector& selector) {
  std::string_view form = selector.variant.empty() ? kFrontends.front() : selector.variant;
  const int batch_size = take_batch_size(form);
  SharkEntry entry = entry_with_form(selector.name, form, batch_size);
  if (!is_frontend(entry.frontend)) {
    reject("a variant in SHARK's tank is [dynamic_]FRONTEND[_TUNED][_BSn], such as torch_BS4, not {}",
           in_quotes(selector.variant));
  }
  entry.check();
  return entry;
}

// Names have underscores of their own, so any of them may be where the form starts.
std::optional<SharkEntry> SharkEntry::stored_as(const std::string& folder, const std::string& mlir) {
  if (!mlir.ends_with(kExtension)) return std::nullopt;
  std::string_view unbatched = folder;
  const int batch_size = take_batch_size(unbatched);
  const std::string_view stem = std::string_view(mlir).substr(0, mlir.size() - kExtension.size());
  for (size_t cut = stem.find('_', 1); cut != std::string_view::npos; cut = stem.find('_', cut + 1)) {
    SharkEntry entry = entry_with_form(stem.substr(0, cut), stem.substr(cut + 1), batch_size);
    if (is_frontend(entry.frontend) && entry.folder() == folder && entry.mlir() == mlir) return entry;
  }
  return std::nullopt;
}

void SharkEntry::check() const {
  if (!is_frontend(frontend)) reject("the frontend is one of {}, not {}", joined(kFrontends), in_quotes(frontend));
  if (batch_size < 1) reject("the batch size must be at least 1, not {}", batch_size);
  if (!is_safe_name(flat_name())) reject("{} is not the name of a model", in_quotes(name));
  if (tuned.find('/') != std::string::npos || printable(tuned) != tuned) {
    reject("{} is not the name of a tuning", in_quotes(tuned));
  }
}

std::string SharkEntry::flat_name() const {
  std::string flat = name;
  std::ranges::replace(flat, '/', '_');
  return flat;
}

std::string SharkEntry::variant() const { return form_of(*this) + batch_suffix(batch_size); }

std::string SharkEntry::folder() const {
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  const bool is_of_stable_diffusion = has("clip") || has("unet") || has("vae");
  if (batch_size == 1 && is_of_stable_diffusion) return flat_name();
  return formatted("{}_{}{}", flat_name(), frontend, batch_suffix(batch_size));
}

std::string SharkEntry::mlir() const { return formatted("{}_{}{}", flat_name(), form_of(*this), kExtension); }

}  // namespace camber::tank
