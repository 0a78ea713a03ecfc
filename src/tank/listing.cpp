#include "tank/listing.h"

#include <algorithm>

namespace camber::tank {
namespace {

bool has_all_members(const Cache& cache, const Record& record) {
  const Path folder = cache.folder_of(record.contents.members);
  return std::ranges::all_of(record.contents.members, [&](const Member& member) {
    std::error_code absent;
    return file_size(folder / member.name, absent) == member.digest.size;
  });
}

bool has_any_bytes(const Cache& cache, const Record& record) {
  return std::ranges::any_of(record.contents.members,
                             [&](const Member& member) { return cache.held_of(member.digest.sha256) > 0; });
}

bool is_same_entry(const Offer& a, const Offer& b) { return a.id == b.id && a.revision == b.revision; }

bool would_replace(const ListedOffer& listed, const Record& record) {
  const Selector& id = listed.offer.id;
  const Selector& held = record.offer.id;
  const bool follows_latest = listed.is_latest && record.query.wanted.version.empty();
  return id.name == held.name && id.variant == held.variant && (id.version == held.version || follows_latest);
}

// Gives the record of the cache's copy, if that is the row's own entry.
const Record* find_state(Row& row, const Cache& cache, const std::vector<ListedOffer>& offers,
                         const std::vector<Record>& entries, const std::vector<Record>& started) {
  const auto is_begun = [&](const Record& record) {
    return is_same_entry(record.offer, row.offer) && has_any_bytes(cache, record);
  };
  if (std::ranges::any_of(started, is_begun) || std::ranges::any_of(entries, is_begun)) row.state = State::Partial;
  const Record* own = nullptr;
  for (const Record& record : entries) {
    const bool is_same = is_same_entry(record.offer, row.offer);
    const bool is_earlier = own == nullptr && would_replace(row, record);
    if ((!is_same && !is_earlier) || !has_all_members(cache, record)) continue;
    const auto supersedes = [&](const ListedOffer& listed) {
      return would_replace(listed, record) && !is_same_entry(listed.offer, record.offer);
    };
    row.state = std::ranges::any_of(offers, supersedes) ? State::Outdated : State::Ready;
    row.path = cache.path_of(record);
    if (is_same) own = &record;
    if (row.state == State::Ready) break;
  }
  return own;
}

void add_previous_versions(const Cache& cache, std::vector<Row>& rows) {
  const std::vector<Record> entries = cache.entries().readable;
  for (const Record& previous : cache.previous().readable) {
    const auto current = std::ranges::find(entries, previous.query, &Record::query);
    if (current == entries.end() || !is_behind(previous, entries)) continue;
    for (Row& row : rows) {
      if (row.source == current->query.source && is_same_entry(row.offer, current->offer)) {
        row.previous = previous.offer.id.version;
      }
    }
  }
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array kNames = {"absent", "partial", "ready", "outdated"};
  return kNames.at(static_cast<size_t>(state));
}

std::vector<Row> list_source(const Cache& cache, Layout& layout, Source& source, const std::string& layout_name,
                             const std::string& machine) {
  const auto is_foreign = [&](const Record& record) {
    return record.query.layout != layout_name || record.query.source != source.location() ||
           record.query.machine != machine;
  };
  const std::vector<ListedOffer> offers = layout.list(source);
  std::vector<Record> entries = cache.entries().readable;
  std::vector<Record> started = cache.started().readable;
  std::erase_if(entries, is_foreign);
  std::erase_if(started, is_foreign);

  std::vector<Row> rows;
  for (const ListedOffer& listed : offers) {
    Row& row = rows.emplace_back(Row{listed, layout_name, source.location()});
    row.is_pinned = cache.is_pinned(listed.offer.id);
    const Record* own = find_state(row, cache, offers, entries, started);
    if (row.obstacle && own != nullptr && layout.runs(*own)) row.obstacle.reset();
  }
  add_previous_versions(cache, rows);
  return rows;
}

std::vector<Row> list_cache(const Cache& cache) {
  std::vector<Row> rows;
  const auto add = [&](const Record& record, State state) {
    Row row = {{record.offer, record.query.wanted.version.empty()}, record.query.layout, record.query.source, state};
    row.is_pinned = cache.is_pinned(record.offer.id);
    if (!gives_artifacts(row.layout))
      row.obstacle = formatted("camber only fetches from {} stores, and runs nothing of theirs", row.layout);
    if (state == State::Ready) row.path = cache.path_of(record);
    const auto twin = std::ranges::find_if(rows, [&](const Row& other) {
      return other.source == row.source && is_same_entry(other.offer, row.offer) &&
             (!row.path || other.path == row.path);
    });
    if (twin == rows.end()) return rows.push_back(row);
    twin->is_latest = twin->is_latest || row.is_latest;
  };
  for (const Record& record : cache.entries().readable) {
    add(record, has_all_members(cache, record) ? State::Ready : State::Partial);
  }
  for (const Record& record : cache.previous().readable) {
    if (cache.version_pin_of(record.offer.id) && has_all_members(cache, record)) add(record, State::Ready);
  }
  for (const Record& record : cache.started().readable) {
    if (has_any_bytes(cache, record)) add(record, State::Partial);
  }
  std::ranges::sort(rows, {}, [](const Row& row) { return std::tie(row.offer.id, row.source, row.path); });
  add_previous_versions(cache, rows);
  return rows;
}

}  // namespace camber::tank
