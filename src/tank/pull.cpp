#include "tank/pull.h"

#include <algorithm>

#include "artifact/reader.h"
#include "tank/interface_changes.h"

namespace camber::tank {
namespace {

// A cached entry, and what was wrong with it when it was looked at.
struct Copy {
  Record record;
  std::vector<std::string> damaged;
  bool needs_every_member = false;

  bool is_intact() const { return damaged.empty(); }
  bool is_usable() const {
    return is_intact() || (!needs_every_member && damaged.front() != record.contents.members.front().name);
  }
};

// Whether a record is of the entry that a query means, whatever its version and device.
bool is_about(const Query& query, const Record& record, Layout& layout, const Source& source) {
  const Selector& id = record.offer.id;
  const Selector wanted = {id.name, "", query.wanted.variant};
  return record.query.layout == query.layout && record.query.source == query.source &&
         layout.is_called(record.offer, query.wanted.name) && wanted.matches(id) &&
         layout.could_mean(source, wanted, id);
}

// Of several pins, the last holds.
std::optional<Selector> pinned_entry(const Cache& cache, const Query& query, Layout& layout, const Source& source) {
  if (!query.wanted.version.empty()) return std::nullopt;
  std::map<uint64_t, Selector> pinned;
  for (const Record& record : cache.entries_and_previous()) {
    const std::optional<uint64_t> pin = cache.version_pin_of(record.offer.id);
    if (pin && is_about(query, record, layout, source)) pinned[*pin] = record.offer.id;
  }
  return pinned.empty() ? std::nullopt : std::optional(pinned.rbegin()->second);
}

class Pull {
 public:
  Pull(const Cache& cache, Layout& layout, Source& source, const Query& query, Freshness freshness)
      : cache_(cache),
        layout_(layout),
        source_(source),
        query_(query),
        freshness_(freshness),
        note_(cache.observer().note) {}

  Record run() {
    if (freshness_ == Freshness::Cached) {
      const std::optional<Copy> hit = own_copy();
      if (hit && hit->is_intact()) return hit->record;
      // Before any lock, so that a program that is starting never waits for another's download.
      const std::optional<Copy> other = source_.is_offline() && !hit ? stand_in(hit) : std::nullopt;
      if (other && other->is_intact()) {
        if (!answers(other->record)) note_(formatted("using the cached {}", other->record.offer.id.describe()));
        return other->record;
      }
    }
    try {
      draft_.emplace(cache_, query_);
    } catch (const Error& read_only) {
      if (freshness_ == Freshness::Force) throw;
      return settle(own_copy(), read_only);
    }
    const std::optional<Copy> own = own_copy();  // another process may have just made it
    if (freshness_ == Freshness::Update) return refresh(own);
    const std::optional<Offer> held = rolled_back_offer();
    if (freshness_ == Freshness::Force) return obtain(held ? *held : resolve(Patience::Full), own, true);
    if (own) return own->is_intact() ? own->record : repair(*own);
    if (const std::optional<Copy> same = find_copy([&](const Record& record) { return answers(record); })) {
      return same->is_intact() ? share(same->record.offer, same->record) : repair(*same);
    }
    return held ? take(*held, own) : refresh(own);
  }

  // For a query that a pin has given its version, and which therefore keeps the entry without a record of its own.
  Record run_pinned() {
    const std::optional<Copy> hit = find_copy([&](const Record& record) { return answers(record); });
    return freshness_ == Freshness::Cached && hit && hit->is_intact() ? hit->record : run();
  }

 private:
  // What is left open must have been left open then too: version 1, fetched by number, may not be the latest.
  bool answers(const Record& record) const {
    const Selector& then = record.query.wanted;
    const Selector& now = query_.wanted;
    return now.matches(record.offer.id) && (!now.version.empty() || (then.version.empty() && then.name == now.name)) &&
           (!now.variant.empty() || then.variant.empty());
  }

  std::vector<Record> related(std::vector<Record> records) const {
    std::erase_if(records, [&](const Record& record) {
      return record.query.layout != query_.layout || record.query.source != query_.source ||
             record.query.machine != query_.machine || record.contents.members.empty();
    });
    return records;
  }

  // A previous version is no query's own, and answers only one that names it.
  std::vector<Record> relatives() const {
    std::vector<Record> records = related(cache_.entries().readable);
    if (query_.wanted.version.empty()) return records;
    for (Record record : related(cache_.previous().readable)) {
      record.query.wanted.name.clear();
      records.push_back(record);
    }
    return records;
  }

  // A rollback holds every way of asking for the entry, for any device.
  std::optional<Offer> rolled_back_offer() const {
    if (!query_.wanted.version.empty()) return std::nullopt;
    for (const Record& record : cache_.entries().readable) {
      if (record.is_rolled_back && is_about(query_, record, layout_, source_) &&
          layout_.admits(query_.wanted, record.offer)) {
        return record.offer;
      }
    }
    return std::nullopt;
  }

  std::optional<Copy> find_copy(const std::function<bool(const Record&)>& is_wanted) const {
    for (const Record& record : relatives()) {
      if (!is_wanted(record) || !layout_.admits(query_.wanted, record.offer)) continue;
      Copy copy = {record, cache_.damaged_members(record), layout_.needs_every_member()};
      if (!copy.is_usable() || layout_.can_use(record)) return copy;
    }
    return std::nullopt;
  }

  std::optional<Copy> own_copy() const {
    return find_copy([&](const Record& record) { return record.query == query_; });
  }

  // The query's own copy, or else the only version and variant in the cache that it could mean.
  std::optional<Copy> stand_in(const std::optional<Copy>& own) const {
    if (own) return own;
    std::set<Selector> matching;
    for (const Record& record : relatives()) {
      const Selector& id = record.offer.id;
      if (!query_.wanted.matches(id) || !layout_.could_mean(source_, query_.wanted, id)) continue;
      if (!query_.wanted.version.empty() || !layout_.is_yanked(source_, id)) matching.insert(id);
    }
    if (matching.size() != 1) return find_copy([&](const Record& record) { return answers(record); });
    return find_copy([&](const Record& record) { return matching.contains(record.offer.id); });
  }

  // Call it while handling `failure`, which goes on its way if the cache has nothing to offer.
  Record settle(const std::optional<Copy>& own, const Error& failure) const {
    const std::optional<Copy> copy = stand_in(own);
    if (!copy || !copy->is_usable()) throw;
    note_(formatted("{}; using the cached {}", failure.what(), copy->record.offer.id.describe()));
    return copy->record;
  }

  Offer resolve(Patience patience) {
    draft_->begin({query_.wanted}, freshness_ == Freshness::Force);
    return layout_.resolve(source_, query_.wanted, patience, *draft_);
  }

  Record refresh(const std::optional<Copy>& own) {
    Offer offer;
    try {
      offer = resolve(stand_in(own) ? Patience::Brief : Patience::Full);
    } catch (const Unavailable& failure) {
      return own && !own->is_intact() ? repair(*own) : settle(own, failure);
    }
    return take(offer, own);
  }

  Record take(const Offer& offer, const std::optional<Copy>& own) {
    const auto is_current = [&](const Record& record) {
      return record.offer.id == offer.id && record.offer.revision == offer.revision;
    };
    const std::optional<Copy> same = own && is_current(own->record) ? own : find_copy(is_current);
    if (same && same->is_intact()) return share(offer, same->record);
    try {
      return obtain(offer, own, false);
    } catch (const Error& failure) {
      if (source_.is_offline()) return settle(own, failure);
      if (own && own->is_usable()) note_(formatted("the cached {} is kept", own->record.offer.id.describe()));
      throw;
    }
  }

  // Gives this query a record of its own, so that the files stay when the other query moves on. On a full disk the
  // answer is right without one.
  Record share(const Offer& offer, const Record& intact) try {
    return publish(offer, intact.contents);
  } catch (const Error& failure) {
    if (failure.kind() != ErrorKind::Environment) throw;
    return intact;
  }

  // Fetches the same entry again, not a later one.
  Record repair(const Copy& copy) {
    note_(formatted("repairing {}, whose {} in the cache {} damaged or missing", copy.record.offer.id.describe(),
                    joined(copy.damaged, ", ", in_quotes), copy.damaged.size() == 1 ? "is" : "are"));
    try {
      return obtain(copy.record.offer, copy, false);
    } catch (const Error& failure) {
      if (failure.kind() != ErrorKind::Environment) throw;
      return settle(copy, failure);
    }
  }

  Record obtain(const Offer& offer, const std::optional<Copy>& earlier, bool afresh) {
    draft_->begin(offer, afresh);
    return publish(offer, layout_.obtain(source_, offer, *draft_, earlier ? &earlier->record : nullptr));
  }

  // An update reaches every way of asking for the entry, such as with its variant and without.
  bool is_replaced_by(const Offer& offer, const Record& record) const {
    if (record.query == query_) return true;
    const Selector& then = record.query.wanted;
    if (freshness_ == Freshness::Cached || then.name != query_.wanted.name) return false;
    const bool both_follow_latest = then.version.empty() && query_.wanted.version.empty();
    return record.offer.id == offer.id || (both_follow_latest && record.offer.id.variant == offer.id.variant);
  }

  // Another signature or compiler makes no other version.
  static bool is_other_version(const Record& earlier, const Record& later) {
    return earlier.offer.id != later.offer.id ||
           (earlier.offer.revision != later.offer.revision && earlier.contents.members != later.contents.members);
  }

  void note_interface_changes(const Record& earlier, const Record& later) const try {
    if (!gives_artifacts(query_.layout)) return;
    const Artifact before(cache_.path_of(earlier));
    const Artifact after(cache_.path_of(later));
    const auto changes =
        interface_changes(earlier.offer.id, before.plan().interface, later.offer.id, after.plan().interface);
    if (changes) note_(*changes);
  } catch (const Error& fault) {
    note_(formatted("cannot tell whether the inputs or outputs have changed: {}", fault.what()));
  }

  Record publish(const Offer& offer, const Contents& contents) {
    const std::optional<Offer> held = freshness_ == Freshness::Update ? std::nullopt : rolled_back_offer();
    Record published = {query_, offer, contents, held && held->id == offer.id};
    std::vector<Record> replaced = related(cache_.entries().readable);
    std::erase_if(replaced, [&](const Record& record) { return !is_replaced_by(offer, record); });
    const Record* earlier = nullptr;
    for (const Record& record : replaced) {
      if (!is_other_version(record, published)) continue;
      earlier = &record;
      if (!layout_.is_yanked(source_, record.offer.id)) cache_.write_record("previous", record);
    }
    draft_->publish(published);
    for (const Record& record : replaced) {
      if (record.query != query_)
        cache_.write_record("entries", {record.query, offer, contents, published.is_rolled_back});
    }
    if (earlier != nullptr) note_interface_changes(*earlier, published);
    return published;
  }

  const Cache& cache_;
  Layout& layout_;
  Source& source_;
  const Query& query_;
  Freshness freshness_;
  const std::function<void(const std::string&)>& note_;
  std::optional<Draft> draft_;
};

}  // namespace

Record pull(const Cache& cache, Layout& layout, Source& source, const Query& query, Freshness freshness) {
  for (const std::string& text : {query.wanted.name, query.wanted.version, query.wanted.variant, query.machine}) {
    if (!is_utf8(text)) reject("{} is not UTF-8", in_quotes(text));
  }
  const std::optional<Selector> pinned = pinned_entry(cache, query, layout, source);
  if (!pinned) return Pull(cache, layout, source, query, freshness).run();
  if (freshness == Freshness::Update) {
    cache.observer().note(formatted("a pin holds {}; camber tank pin --undo lets it be updated", pinned->describe()));
    freshness = Freshness::Cached;
  }
  const Query held = {query.layout, query.source, *pinned, query.machine};
  return Pull(cache, layout, source, held, freshness).run_pinned();
}

}  // namespace camber::tank
