#include "tank/draft.h"

#include <unistd.h>

#include <algorithm>

#include "base/foreign_files.h"
#include "base/os/file_system.h"

namespace camber::tank {
namespace {

namespace fs = std::filesystem;

// Where a download waits until it is whole. Without a hash, only its origin tells it from another.
std::string partial_key(const Source& source, const RemoteFile& file) {
  return file.sha256.empty() ? sha256_of(source.whole_location_of(file.path)) : file.sha256;
}

std::optional<std::string> objection_to(const RemoteFile& file, const Digest& digest, const Path& path) {
  const auto differs = [](std::string_view what, const auto& found, const auto& expected) {
    return formatted("its {} is {} where {} was expected", what, found, expected);
  };
  if (digest.size != file.size.value_or(digest.size)) return differs("size", digest.size, *file.size);
  if (!file.sha256.empty()) {
    return digest.sha256 == file.sha256 ? std::nullopt : std::optional(differs("SHA-256", digest.sha256, file.sha256));
  }
  if (!file.md5.empty()) {
    const std::string md5 = hash_of_file(path, "MD5").value_or("unknown");
    return md5 == file.md5 ? std::nullopt : std::optional(differs("MD5", md5, file.md5));
  }
  if (file.size || (file.may_be_empty && digest.size == 0)) return std::nullopt;
  // With nothing to check it against, at least it must not be what a failing server sends.
  const std::string kind = describe_foreign_file(map_file(path).span()).value_or("");
  if (digest.size == 0 || kind.starts_with("an HTML page")) return "it is " + kind.substr(0, kind.find(';'));
  return std::nullopt;
}

void require_distinct_names(const std::vector<Member>& members) {
  std::set<Path> names;
  for (const Member& member : members) {
    if (!is_safe_name(member.name))
      reject("{} is not a name that a file in the cache may have", in_quotes(member.name));
    if (!names.insert(member.name).second) reject("two files are named {}", in_quotes(member.name));
  }
  for (const Path& name : names) {
    for (Path folder = name.parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (names.contains(folder)) reject("{} names both a file and a folder", quoted_path(folder));
    }
  }
}

}  // namespace

Draft::Draft(const Cache& cache, Query query)
    : cache_(cache),
      query_(std::move(query)),
      shared_lock_(cache.lock("lock", FileLock::Mode::Shared)),
      name_lock_(cache.lock(Path("locks") / ("name-" + sha256_of(query_.wanted.name)), FileLock::Mode::Exclusive)),
      scratch_(cache.root() / "work" / sha256_of(query_.wanted.name)) {
  remove_tree(scratch_);
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void Draft::begin(const Offer& offer, bool afresh) {
  started_ = {query_, offer};
  afresh_ = afresh;
}

std::vector<Member> Draft::fetch(Source& source, const std::vector<RemoteFile>& files) {
  std::vector<Member> members;
  for (const RemoteFile& file : files)
    members.push_back({file.name, {file.size.value_or(0), partial_key(source, file)}});
  require_distinct_names(members);
  uint64_t total = 0;
  for (const Member& member : members) {
    cache_.object_path(member.digest.sha256);  // rejects what is not a hash
    started_.contents.members.push_back(member);
    total += member.digest.size;
  }
  cache_.write_record("started", started_);

  auto unsized = std::ranges::count_if(files, [](const RemoteFile& file) { return !file.size; });
  uint64_t done = 0;
  for (size_t index = 0; index < files.size(); ++index) {
    const RemoteFile& file = files[index];
    const auto report = [&](uint64_t held, std::optional<uint64_t> size) {
      const bool is_total_known = unsized == 0 || (unsized == 1 && !file.size && size);
      cache_.observer().progress("download", done + held, !is_total_known ? 0 : total + (unsized == 0 ? 0 : *size));
    };
    const Digest& digest = members[index].digest = fetch_one(source, file, report);
    if (file.sha256.empty()) {
      started_.contents.members.push_back(members[index]);
      cache_.write_record("started", started_);
    }
    report(digest.size, digest.size);
    done += digest.size;
    total += file.size ? 0 : digest.size;
    unsized -= file.size ? 0 : 1;
  }
  return members;
}

Digest Draft::fetch_one(Source& source, const RemoteFile& file, const ByteProgress& progress) {
  const std::string key = partial_key(source, file);
  const FileLock lock = cache_.lock(Path("locks") / key, FileLock::Mode::Exclusive);
  if (const std::optional<Digest> stored = afresh_ ? std::nullopt : find_stored(key, file)) return *stored;
  // A second try tells a file that is wrong from one that changed, or was harmed, on its way.
  for (bool is_last_try = source.is_folder() && cache_.held_of(key) == 0;; is_last_try = true) {
    PartialFile partial(cache_.root() / "partial" / key);
    source.download(file, partial, progress);
    const Digest digest = partial.finish();
    const std::optional<std::string> objection = objection_to(file, digest, partial.path());
    if (!objection) {
      partial.move_to(cache_.object_path(digest.sha256));
      if (file.sha256.empty()) write_file(receipt_path(key), bytes_of(digest.sha256 + file.edition()));
      return digest;
    }
    partial.discard();
    const std::string fault = formatted("{} from {} is not the right file: {}", in_quotes(file.name),
                                        in_quotes(source.location_of(file.path)), *objection);
    if (is_last_try) throw WrongFile(fault);
    cache_.observer().note(fault + "; fetching it again");
  }
}

std::optional<Digest> Draft::find_stored(const std::string& key, const RemoteFile& file) const {
  std::string sha256 = file.sha256;
  if (sha256.empty()) {
    const std::string receipt = read_small_file(receipt_path(key)).value_or("");
    sha256 = receipt.substr(0, key.size());
    if (file.edition().empty() || !is_sha256(sha256) || receipt != sha256 + file.edition()) return std::nullopt;
  }
  const std::optional<Digest> stored = digest_of_file(cache_.object_path(sha256));
  return stored && stored->sha256 == sha256 ? stored : std::nullopt;
}

// A receipt says which object a file without a known hash turned out to be, and of which edition.
Path Draft::receipt_path(const std::string& key) const { return cache_.root() / "partial" / (key + ".receipt"); }

void Draft::abandon() {
  for (const Member& member : started_.contents.members) remove_tree(receipt_path(member.digest.sha256));
  cache_.remove_record("started", query_);
}

Member Draft::adopt(const std::string& name, const Path& file_in_scratch) {
  const std::optional<Digest> digest = digest_of_file(file_in_scratch);
  if (!digest || !sync_to_disk(open_regular_file(file_in_scratch))) fail_to_write(file_in_scratch);
  move_file(file_in_scratch, cache_.object_path(digest->sha256));
  return {name, *digest};
}

Path Draft::scratch() const {
  make_folders(scratch_);
  return scratch_;
}

Path Draft::lay_out(const std::vector<Member>& members) const {
  require_distinct_names(members);
  Path folder = cache_.folder_of(members);
  for (const auto& [name, digest] : members) {
    const Path link = folder / name;
    const Path target = cache_.object_path(digest.sha256).lexically_relative(link.parent_path());
    std::error_code absent;
    if (fs::read_symlink(link, absent) == target) continue;
    const Path fresh = scratch() / ".link";
    if (symlink(target.c_str(), fresh.c_str()) != 0) fail_to_write(link);
    move_file(fresh, link);
  }
  return folder;
}

void Draft::publish(const Record& record) {
  ensure(record.query == query_ && !record.contents.members.empty(), "an entry answers its query with a file");
  lay_out(record.contents.members);
  cache_.write_record("entries", record);
  cache_.remove_record("started", query_);
}

}  // namespace camber::tank
