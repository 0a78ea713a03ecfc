#include "tank/cache.h"

#include <algorithm>
#include <cstdlib>

#include "base/cache_folder.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

std::optional<uint64_t> number_of_pin(const Path& path) {
  const std::optional<std::string> text = read_small_file(path);
  return text ? std::optional<uint64_t>(std::strtoull(text->c_str(), nullptr, 10)) : std::nullopt;
}

}  // namespace

Cache::Cache(const std::optional<Path>& folder, Observer observer) : observer_(std::move(observer)) {
  const std::optional<Path> chosen = folder ? folder : cache_folder();
  if (!chosen) fail(ErrorKind::Environment, "there is no home folder for the cache; give --cache or CAMBER_CACHE_DIR");
  if (chosen->empty()) reject("the cache's path is empty");
  root_ = absolute(*chosen) / "tank";
  for (const char* records : {"entries", "started"}) conceal_records(records);
}

// A record that has a URL whole is stored again, under the key of the concealed one.
void Cache::conceal_records(const char* folder) const {
  for (const Path& path : children_of(root_ / folder)) {
    try {
      const std::string text = read_small_file(path).value_or("");
      if (path.extension() != ".json" || text.find('?') == std::string::npos) continue;
      const Record record = parse_record(text);
      const Record shown = concealed(record);
      if (shown.query == record.query && shown.offer.manifest == record.offer.manifest) continue;
      write_record(folder, record);
      if (shown.query != record.query) remove_tree(path);
      if (const std::optional<std::string> listing = recall(record.query.source))
        remember(record.query.source, *listing);
    } catch (const Error&) {
      continue;  // a read-only cache serves as it is, and reading finds damage
    }
  }
}

void Cache::write_record(const char* folder, const Record& record) const {
  secrets().keep(record);
  const Record shown = concealed(record);
  make_folders(root_ / folder);
  write_file(root_ / folder / (shown.query.key() + ".json"), bytes_of(serialise(shown)));
}

void Cache::remove_record(const char* folder, const Query& query) const {
  remove_tree(root_ / folder / (query.key() + ".json"));
}

std::vector<Record> Cache::entries_and_previous() const {
  std::vector<Record> records = entries().readable;
  std::ranges::move(previous().readable, std::back_inserter(records));
  return records;
}

Records Cache::read_records(const char* folder) const {
  Records records;
  for (const Path& path : children_of(root_ / folder)) {
    if (path.extension() != ".json") continue;
    const std::optional<std::string> text = read_small_file(path);
    if (!text && errno == ENOENT) continue;  // removed since the folder was read
    try {
      Record& record = records.readable.emplace_back(parse_record(text.value_or("")));
      record.query.source = concealed(record.query.source);
      record.offer.manifest = secrets().revealed_manifest(record);
    } catch (const NewerFormat&) {
      records.newer.push_back(path);
    } catch (const Error&) {
      records.damaged.push_back(path);
    }
  }
  return records;
}

Path Cache::folder_of(const std::vector<Member>& members) const {
  const auto describe = [](const Member& member) { return member.digest.sha256 + " " + member.name; };
  return root_ / "files" / sha256_of(joined(members, "\n", describe)).substr(0, 32);
}

Path Cache::path_of(const Record& record) const {
  const auto& [members, details] = record.contents;
  const std::string& name = details.contains(kPathDetail) ? details.at(kPathDetail) : members.at(0).name;
  return name.empty() ? folder_of(members) : folder_of(members) / name;
}

Path Cache::object_path(const std::string& sha256) const {
  if (!is_sha256(sha256)) reject("{} is not a SHA-256 hash", in_quotes(sha256));
  return root_ / "objects" / sha256;
}

std::vector<std::string> Cache::damaged_members(const Record& record) const {
  const Path folder = folder_of(record.contents.members);
  std::vector<std::string> names;
  for (const Member& member : record.contents.members) {
    if (digest_of_file(folder / member.name) != member.digest) names.push_back(member.name);
  }
  return names;
}

uint64_t Cache::held_of(const std::string& sha256) const {
  std::error_code absent;
  const uint64_t size = file_size(object_path(sha256), absent);
  return absent ? PartialFile::held_at(root_ / "partial" / sha256) : size;
}

void Cache::remember(const std::string& location, std::string_view listing) const try {
  const Path path = listing_path(location);
  if (has_secret_links(listing)) return write_private_file(path, listing);
  if (recall(location) == listing) return;
  make_folders(path.parent_path());
  write_file(path, bytes_of(listing));
} catch (const Error&) {
  return;
}

std::optional<std::string> Cache::recall(const std::string& location) const {
  return read_small_file(listing_path(location));
}

Path Cache::pin_path(const Selector& pin) const { return root_ / "pins" / Query{.wanted = pin}.key(); }

bool Cache::is_pinned(const Selector& entry) const {
  return exists(pin_path({entry.name})) || exists(pin_path({entry.name, "", entry.variant})) ||
         version_pin_of(entry).has_value();
}

void Cache::add_pin(const Selector& pin) const {
  uint64_t last = 0;
  for (const Path& path : children_of(root_ / "pins")) last = std::max(last, number_of_pin(path).value_or(0));
  make_folders(root_ / "pins");
  write_file(pin_path(pin), bytes_of(std::to_string(last + 1)));
}

std::optional<uint64_t> Cache::version_pin_of(const Selector& entry) const {
  if (entry.version.empty()) return std::nullopt;
  return std::max(number_of_pin(pin_path({entry.name, entry.version})), number_of_pin(pin_path(entry)));
}

FileLock Cache::lock(const Path& name, FileLock::Mode mode) const {
  return {root_ / name, mode, [&] { observer_.note("waiting for another process that is using the cache"); }};
}

FileLock Cache::lock_alone() const { return lock("lock", FileLock::Mode::Exclusive); }

}  // namespace camber::tank
