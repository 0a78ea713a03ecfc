#include "tank/stores/catalogue.h"

#include <algorithm>
#include <charconv>

#include "tank/disk.h"
#include "tank/net/url.h"
#include "tank/stores/fields.h"

namespace camber::tank {
namespace {

std::optional<int> whole_number(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);  // as a spreadsheet exports it
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number >= 0 ? std::optional(number) : std::nullopt;
}

const std::string& required(const Properties& fields, const char* key) {
  const auto found = fields.find(key);
  if (found == fields.end() || found->second.empty()) reject("it lacks \"{}\"", key);
  return found->second;
}

int required_number(const Properties& fields, const char* key) {
  const std::optional<int> number = whole_number(required(fields, key));
  if (!number) reject("its \"{}\" is not a whole number", key);
  return *number;
}

// As in sunnypilot, a chunk's name follows from its place in the list, and a file without a name or a URL is skipped.
std::optional<BundleFile> file_of(const Json& artifact, const std::string& role) {
  const auto uri = member_or<Json>(artifact, "download_uri");
  BundleFile file = {scalars_of(artifact)["file_name"], role, scalars_of(uri)["url"]};
  if (file.name.empty() || file.url.empty()) return std::nullopt;
  if (!is_safe_name(file.name) || file.name.find('/') != std::string::npos) {
    reject("{} is not a plain file name", in_quotes(file.name));
  }
  if (!is_web_url(file.url)) reject("{} is not an http(s) URL", in_quotes(concealed(file.url)));
  file.sha256 = hash_in(uri);
  for (const Json& chunk : member_or<std::vector<Json>>(artifact, "chunks")) file.chunks.push_back(hash_in(chunk));
  return file;
}

std::string describe(const Bundle& bundle) {
  return formatted("{} (version {}, for selector {})", in_quotes(bundle.meta.at("display_name")),
                   printable(bundle.id.version), bundle.selector_version);
}

}  // namespace

Bundle Bundle::parse(const std::string& json) {
  const Json object = Json::parse(json);
  if (!object.is_object()) reject("it is not an object");
  const auto overrides = member_or<Json>(object, "overrides");
  if (!overrides.is_null() && !overrides.is_object()) reject("its \"overrides\" has the wrong type");
  Properties fields = scalars_of(object);
  required(fields, "display_name");
  Bundle bundle = {.id = {required(fields, "short_name"), std::to_string(required_number(fields, "index"))},
                   .generation = required_number(fields, "generation"),
                   .selector_version = required_number(fields, "minimum_selector_version"),
                   .meta = fields,
                   .overrides = scalars_of(overrides),
                   .json = json};
  if (!fields["ref"].empty()) bundle.id.version = fields["ref"];
  bundle.id.variant = fields["is_big"] == "true" ? "big" : "small";
  bundle.meta.insert(bundle.overrides.begin(), bundle.overrides.end());
  return bundle;
}

bool Bundle::is_called(const std::string& name) const {
  const auto ref = meta.find("ref");
  return name == id.name || name == meta.at("display_name") || (ref != meta.end() && name == ref->second);
}

std::vector<BundleFile> Bundle::files() const try {
  std::vector<BundleFile> files;
  const auto add = [&](const std::optional<BundleFile>& file) {
    if (!file) return;
    const auto namesake = std::ranges::find(files, file->name, &BundleFile::name);
    if (namesake == files.end()) return files.push_back(*file);
    if (namesake->sha256 != file->sha256) reject("two of its files are named {}", in_quotes(file->name));
  };
  for (const Json& model : member_or<std::vector<Json>>(Json::parse(json), "models")) {
    const std::string type = scalars_of(model)["type"];
    add(file_of(member_or<Json>(model, "artifact"), type));
    add(file_of(member_or<Json>(model, "metadata"), type + " metadata"));
  }
  if (files.empty()) reject("it lists no files");
  return files;
} catch (const Error& fault) {
  reject("the bundle {} is not valid: {}", in_quotes(id.name), fault.what());
}

SelectorVersions SelectorVersions::parse(std::string_view text) {
  const size_t dots = text.find("..");
  const std::optional<int> lowest = whole_number(text.substr(0, dots));
  const std::optional<int> highest = dots == std::string_view::npos ? lowest : whole_number(text.substr(dots + 2));
  if (!lowest || !highest || *lowest > *highest) {
    reject("a selector version is a number or a range, such as 21 or 14..15, not {}", in_quotes(text));
  }
  return {*lowest, *highest};
}

Catalogue::Catalogue(std::string_view text, std::string origin, SelectorVersions versions, const Observer& observer)
    : origin_(std::move(origin)), versions_(versions) {
  const Json root = parse_document(text, origin_);
  if (!root.contains("bundles") || !root["bundles"].is_array()) {
    throw Unavailable(
        formatted("{} is not a catalogue of sunnypilot's: it has no list of bundles", in_quotes(origin_)));
  }
  const Properties shared = scalars_of(root);
  std::map<Selector, int> namesakes;
  for (const auto& item : root["bundles"].items()) {
    try {
      Bundle& bundle = bundles_.emplace_back(Bundle::parse(canonical(item.value())));
      if (const auto commit = shared.find("tinygrad_ref"); commit != shared.end()) bundle.meta.insert(*commit);
      ++namesakes[bundle.id];
    } catch (const Error& fault) {
      const std::string name = scalars_of(item.value())["short_name"];
      observer.note(formatted("leaving out the bundle {} of {}: {}", name.empty() ? item.key() : in_quotes(name),
                              in_quotes(origin_), fault.what()));
    }
  }
  for (Bundle& bundle : bundles_) {
    if (namesakes[bundle.id] > 1) bundle.id.version = bundle.meta.at("index");
  }
}

std::vector<Bundle> Catalogue::bundles() const {
  std::vector<Bundle> taken = bundles_;
  std::erase_if(taken, [&](const Bundle& bundle) { return !versions_.take(bundle); });
  return taken;
}

Bundle Catalogue::find(const Selector& wanted) const {
  const auto is_other = [&](const Bundle& bundle) {
    return !bundle.is_called(wanted.name) ||
           !Selector{bundle.id.name, wanted.version, wanted.variant}.matches(bundle.id);
  };
  std::vector<Bundle> named = bundles_;
  std::erase_if(named, is_other);
  if (named.empty()) reject("{} has no bundle {}", in_quotes(origin_), wanted.describe());
  std::vector<Bundle> taken = bundles();
  std::erase_if(taken, is_other);
  if (taken.empty()) reject("this selector version does not take {}", joined(named, " or ", describe));
  if (taken.size() > 1) {
    reject("{} could mean {}; give a display name or a version", wanted.describe(), joined(taken, " or ", describe));
  }
  return taken.front();
}

}  // namespace camber::tank
