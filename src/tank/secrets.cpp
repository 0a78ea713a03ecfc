#include "tank/secrets.h"

#include <set>

#include "tank/disk.h"
#include "tank/json.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

// Returns whether there were any.
bool conceal_links(Json& json) {
  if (json.is_string()) {
    const auto text = json.get<std::string>();
    if (is_web_url(text)) json = concealed(text);
    return json != text;
  }
  bool has_any = false;
  if (json.is_structured()) {
    for (Json& child : json) has_any |= conceal_links(child);
  }
  return has_any;
}

std::string with_links_concealed(const std::string& manifest) {
  Json json = Json::parse(manifest, nullptr, false);
  return conceal_links(json) ? canonical(json) : manifest;
}

// camber's own manifests link to nothing, and their signatures cover whatever text is in them.
bool may_have_links(const Record& record) { return record.query.layout != "camber"; }

}  // namespace

bool has_secret_links(std::string_view document) {
  Json json = parse_document(document, "the listing");
  return conceal_links(json);
}

Record concealed(Record record) {
  record.query.source = concealed(record.query.source);
  if (may_have_links(record)) record.offer.manifest = with_links_concealed(record.offer.manifest);
  return record;
}

void Secrets::store(const std::string& shown, const std::string& whole) const {
  if (shown != whole && read_small_file(path_of(shown)) != whole) write_private_file(path_of(shown), whole);
}

void Secrets::keep(const std::string& location) const { store(concealed(location), location); }

void Secrets::keep(const Record& record) const {
  keep(record.query.source);
  store(concealed(record).offer.manifest, record.offer.manifest);
}

std::string Secrets::revealed(const std::string& location) const {
  const std::string whole = read_small_file(path_of(location)).value_or("");
  return concealed(whole) == location ? whole : location;
}

std::string Secrets::revealed_manifest(const Record& record) const {
  const std::string& shown = record.offer.manifest;
  const std::optional<std::string> whole = read_small_file(path_of(shown));
  return whole && with_links_concealed(*whole) == shown ? *whole : shown;
}

void Secrets::keep_only_those_of(const std::vector<Record>& records) const {
  std::set<Path> used;
  for (const Record& record : records) {
    used.insert({path_of(record.query.source), path_of(concealed(record).offer.manifest)});
  }
  for (const Path& path : children_of(folder_)) {
    if (!used.contains(path)) remove_tree(path);
  }
}

}  // namespace camber::tank
