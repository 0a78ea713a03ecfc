#include "tank/net/bucket.h"

#include <charconv>
#include <cstdlib>

#include "tank/json.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

std::string endpoint() {
  const char* emulator = std::getenv("STORAGE_EMULATOR_HOST");
  if (emulator == nullptr || *emulator == '\0') return "https://storage.googleapis.com";
  const std::string url = is_web_url(emulator) ? emulator : formatted("http://{}", emulator);
  return url.substr(0, url.find_last_not_of('/') + 1);
}

// The API writes 64-bit numbers as strings.
std::string digits_of(const Json& item, const char* key) {
  return item.contains(key) && item[key].is_number() ? item[key].dump() : member_or<std::string>(item, key);
}

// A composite object has none.
std::string md5_of(const Json& item) {
  if (!item.contains("md5Hash") || item["md5Hash"].is_null()) return "";
  const std::string hash = from_base64(member<std::string>(item, "md5Hash")).value_or("");
  if (hash.size() != 16) reject("its \"md5Hash\" is not a hash");
  return to_hex(hash);
}

RemoteFile file_of(const Json& item, const std::string& path, size_t name_start) {
  RemoteFile file = {.path = path, .name = path.substr(name_start), .generation = digits_of(item, "generation")};
  // Such an object is served unpacked, while its size and hash are those of the packed bytes.
  if (item.value("contentEncoding", Json()) == "gzip") return file;
  const std::string size = digits_of(item, "size");
  uint64_t bytes = 0;
  if (std::from_chars(size.data(), size.data() + size.size(), bytes).ec == std::errc()) file.size = bytes;
  file.md5 = md5_of(item);
  return file;
}

}  // namespace

Bucket::Bucket(const std::string& location) {
  const std::string rest = location.substr(std::min(location.size(), std::string_view("gs://").size()));
  name_ = rest.substr(0, rest.find('/'));
  folder_ = rest.substr(std::min(name_.size() + 1, rest.size()));
  if (!folder_.empty() && !folder_.ends_with('/')) folder_ += '/';
  if (!is_safe_name(name_) || percent_encoded(name_) != name_) reject("{} names no bucket", in_quotes(location));
}

std::string Bucket::media_url(const std::string& path) const {
  const std::string object = path.empty() ? folder_.substr(0, folder_.size() - 1) : folder_ + path;
  return formatted("{}/download/storage/v1/b/{}/o/{}?alt=media", endpoint(), name_, percent_encoded(object));
}

Listing Bucket::list(const std::string& prefix, Depth depth, const Fetch& fetch) const {
  const std::string query =
      formatted("{}/storage/v1/b/{}/o?prefix={}{}", endpoint(), name_, percent_encoded(folder_ + prefix),
                depth == Depth::Children ? "&delimiter=%2F" : "");
  // Left out: the placeholders of folders, and names that were not asked for or could lead out of a folder.
  const auto is_wanted = [&](const std::string& object) {
    return object.starts_with(folder_ + prefix) && is_safe_name(object.substr(folder_.size()));
  };
  Listing listing;
  std::set<std::string> tokens;
  for (std::string token; tokens.empty() || !token.empty();) {
    if (!tokens.insert(token).second) throw Unavailable(formatted("the listing of gs://{} never ends", name_));
    const std::optional<std::string> text =
        fetch(query + (token.empty() ? "" : "&pageToken=" + percent_encoded(token)));
    if (!text) throw Unavailable(formatted("there is no bucket gs://{}", name_));
    const Json page = parse_document(*text, query);
    try {
      for (const Json& item : member_or<std::vector<Json>>(page, "items")) {
        const auto object = member<std::string>(item, "name");
        if (!is_wanted(object)) continue;
        listing.files.push_back(file_of(item, object.substr(folder_.size()), prefix.rfind('/') + 1));
      }
      for (const std::string& folder : member_or<std::vector<std::string>>(page, "prefixes")) {
        if (is_wanted(folder.substr(0, folder.size() - 1))) listing.folders.push_back(folder.substr(folder_.size()));
      }
      token = member_or<std::string>(page, "nextPageToken");
    } catch (const Error& fault) {
      throw Unavailable(formatted("the listing of gs://{} is not valid: {}", name_, fault.what()));
    }
  }
  return listing;
}

}  // namespace camber::tank
