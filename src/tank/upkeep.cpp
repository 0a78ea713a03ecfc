#include "tank/upkeep.h"

#include <algorithm>

#include "tank/stores/shark_names.h"
#include "tank/tree/tree_layout.h"

namespace camber::tank {
namespace {

using RecordTest = std::function<bool(const Record&)>;

std::vector<Record> all_records(const Cache& cache) {
  std::vector<Record> records = cache.entries_and_previous();
  std::ranges::copy(cache.started().readable, std::back_inserter(records));
  return records;
}

// SHARK's names lose their slashes in the cache.
Selector as_cached(const Cache& cache, const Selector& typed) {
  const Selector flat = {SharkEntry{typed.name}.flat_name(), typed.version, typed.variant};
  bool is_sharks = false;
  for (const Record& record : all_records(cache)) {
    if (record.offer.id.name == typed.name) return typed;
    is_sharks = is_sharks || (record.query.layout == "shark" && record.offer.id.name == flat.name);
  }
  return is_sharks ? flat : typed;
}

std::vector<Record> records_matching(const Cache& cache, const Selector& selector) {
  std::vector<Record> records = all_records(cache);
  std::erase_if(records, [&](const Record& record) { return !selector.matches(record.offer.id); });
  return records;
}

std::vector<Record> require_matches(const Cache& cache, const Selector& selector) {
  std::vector<Record> records = records_matching(cache, selector);
  if (records.empty()) reject("{} is not in the cache; camber tank list shows what is", selector.describe());
  return records;
}

// Removes the pins that lie within `selector`, and says whether there were any.
bool remove_pins(const Cache& cache, const Selector& selector, const std::vector<Record>& matches) {
  std::set<Selector> pins = {selector};
  for (const Record& record : matches) {
    const auto& [name, version, variant] = record.offer.id;
    pins.insert({record.offer.id, {name, version, selector.variant}, {name, selector.version, variant}});
  }
  std::erase_if(pins, [&](const Selector& pin) { return !exists(cache.pin_path(pin)); });
  for (const Selector& pin : pins) remove_tree(cache.pin_path(pin));
  return !pins.empty();
}

// Records go first and for good, so that a crash leaves at worst some files that nothing names.
size_t remove_records(const Cache& cache, const char* folder, const Records& records, const RecordTest& is_doomed) {
  if (!records.newer.empty()) {
    fail(ErrorKind::Environment, "a newer camber wrote {}, so only that one can tell which files are in use",
         in_quotes(records.newer.front().string()));
  }
  std::set<std::pair<std::string, Selector>> removed;
  for (const Record& record : records.readable) {
    if (!is_doomed(record)) continue;
    cache.remove_record(folder, record.query);
    removed.emplace(record.query.source, record.offer.id);
  }
  for (const Path& path : children_of(cache.root() / folder)) {
    if (path.extension() == ".tmp" || std::ranges::count(records.damaged, path) > 0) remove_tree(path);
  }
  return removed.size();
}

uint64_t remove_unused_files(const Cache& cache) {
  std::set<Path> used;
  for (const Record& record : all_records(cache)) {
    used.insert(cache.folder_of(record.contents.members).filename());
    for (const Member& member : record.contents.members) used.insert(member.digest.sha256);
  }
  uint64_t freed = 0;
  for (const std::string_view folder : {"files", "objects", "partial", "work", "locks"}) {
    for (const Path& path : children_of(cache.root() / folder)) {
      if (folder != "locks" && used.contains(path.stem())) continue;
      std::error_code not_a_file;
      if (const uint64_t size = file_size(path, not_a_file); !not_a_file) freed += size;
      remove_tree(path);
    }
  }
  return freed;
}

Freed remove_where(const Cache& cache, const RecordTest& entry_is_doomed, const RecordTest& start_is_doomed) {
  const size_t entries = remove_records(cache, "entries", cache.entries(), entry_is_doomed);
  remove_records(cache, "previous", cache.previous(), entry_is_doomed);
  remove_records(cache, "started", cache.started(), start_is_doomed);
  cache.secrets().keep_only_those_of(all_records(cache));
  return {entries, remove_unused_files(cache)};
}

void require_fit_to_return_to(const Cache& cache, const Record& previous) {
  const Selector& id = previous.offer.id;
  const auto refuse = [&](ErrorKind kind, const std::string& cause) {
    fail(kind, "cannot roll back to {}: {}", id.describe(), cause);
  };
  for (const Record& record : records_matching(cache, {id.name, "", id.variant})) {
    if (cache.version_pin_of(record.offer.id) <= cache.version_pin_of(id)) continue;
    refuse(ErrorKind::BadInput,
           formatted("a pin holds version {}; see pin --undo", in_quotes(record.offer.id.version)));
  }
  const Source source(cache.secrets().revealed(previous.query.source), {.offline = true}, cache.observer());
  if (previous.query.layout == "camber" && was_last_seen_yanked(cache, source, id)) {
    refuse(ErrorKind::BadInput, "its publisher has yanked it; a pull with --version still gets it");
  }
  if (const std::vector<std::string> damaged = cache.damaged_members(previous); !damaged.empty()) {
    refuse(ErrorKind::Environment, "these files are damaged or missing: " + joined(damaged, ", ", in_quotes));
  }
}

}  // namespace

std::vector<Record> roll_back(const Cache& cache, const Selector& typed) {
  const Selector selector = as_cached(cache, typed);
  require_matches(cache, selector);
  const FileLock lock = cache.lock_alone();
  const std::vector<Record> entries = cache.entries().readable;
  std::vector<Record> restored = cache.previous().readable;
  std::erase_if(restored, [&](const Record& record) {
    return !selector.matches(record.offer.id) || !is_behind(record, entries);
  });
  if (restored.empty()) reject("the cache has no previous version of {}", selector.describe());
  for (const Record& record : restored) {
    if (record.offer.id.variant != restored.front().offer.id.variant) {
      reject("{} has several variants to roll back; choose one with --variant", selector.describe());
    }
    require_fit_to_return_to(cache, record);
  }
  for (Record& record : restored) {
    record.is_rolled_back = record.query.wanted.version.empty();
    cache.write_record("entries", record);
    cache.remove_record("previous", record.query);
  }
  std::ranges::partition(restored, &Record::is_rolled_back);
  return restored;
}

void pin(const Cache& cache, const Selector& typed) {
  const Selector selector = as_cached(cache, typed);
  require_matches(cache, selector);
  cache.add_pin(selector);
}

void unpin(const Cache& cache, const Selector& typed) {
  const Selector selector = as_cached(cache, typed);
  if (!remove_pins(cache, selector, records_matching(cache, selector))) {
    reject("{} has no pin of its own", selector.describe());
  }
}

Freed remove_entries(const Cache& cache, const Selector& typed) {
  const Selector selector = as_cached(cache, typed);
  const std::vector<Record> matches = require_matches(cache, selector);
  const FileLock lock = cache.lock_alone();
  const auto is_selected = [&](const Record& record) { return selector.matches(record.offer.id); };
  const Freed freed = remove_where(cache, is_selected, is_selected);
  remove_pins(cache, selector, matches);
  return freed;
}

Freed collect_garbage(const Cache& cache, bool all) {
  if (!exists(cache.root())) return {};
  const FileLock lock = cache.lock_alone();
  const auto is_loose = [&](const Record& record) { return !cache.is_pinned(record.offer.id); };
  return remove_where(cache, [&](const Record& record) { return all && is_loose(record); }, is_loose);
}

std::vector<Finding> verify(const Cache& cache, const Selector& typed) {
  const Selector selector = as_cached(cache, typed);
  if (selector.name.empty() && selector != Selector()) reject("--version and --variant need a NAME");
  const Records records = cache.entries();
  std::vector<Finding> findings;
  for (const Record& record : records.readable) {
    if (!selector.name.empty() && !selector.matches(record.offer.id)) continue;
    Finding& finding = findings.emplace_back(Finding{record});
    const Path folder = cache.folder_of(record.contents.members);
    for (const std::string& name : cache.damaged_members(record)) finding.damaged.push_back(folder / name);
  }
  // A record that cannot be read may be the one that was asked for.
  if (selector.name.empty() || findings.empty()) {
    for (const Path& path : records.damaged) findings.push_back({std::nullopt, {path}});
  }
  if (!records.newer.empty()) cache.observer().note("the entries that a newer camber pulled are not checked");
  if (findings.empty() && !selector.name.empty()) reject("{} is not in the cache", selector.describe());
  return findings;
}

}  // namespace camber::tank
