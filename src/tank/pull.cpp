#include "tank/pull.h"

#include <algorithm>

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
    if (freshness_ == Freshness::Force)
      return obtain(layout_.resolve(source_, query_.wanted, Patience::Full), own, true);
    if (freshness_ == Freshness::Update) return refresh(own);
    if (own) return own->is_intact() ? own->record : repair(*own);
    if (const std::optional<Copy> same = find_copy([&](const Record& record) { return answers(record); })) {
      return same->is_intact() ? share(same->record.offer, same->record) : repair(*same);
    }
    return refresh(own);
  }

 private:
  // What is left open must have been left open then too: version 1, fetched by number, may not be the latest.
  bool answers(const Record& record) const {
    const Selector& then = record.query.wanted;
    const Selector& now = query_.wanted;
    return now.matches(record.offer.id) && (!now.version.empty() || (then.version.empty() && then.name == now.name)) &&
           (!now.variant.empty() || then.variant.empty());
  }

  std::vector<Record> relatives() const {
    std::vector<Record> records = cache_.entries().readable;
    std::erase_if(records, [&](const Record& record) {
      return record.query.layout != query_.layout || record.query.source != query_.source ||
             record.query.machine != query_.machine || record.contents.members.empty();
    });
    return records;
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
      if (query_.wanted.matches(id) && layout_.could_mean(source_, query_.wanted, id)) matching.insert(id);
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

  Record refresh(const std::optional<Copy>& own) {
    Offer offer;
    try {
      offer = layout_.resolve(source_, query_.wanted, stand_in(own) ? Patience::Brief : Patience::Full);
    } catch (const Unavailable& failure) {
      return own && !own->is_intact() ? repair(*own) : settle(own, failure);
    }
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

  Record publish(const Offer& offer, const Contents& contents) {
    const std::vector<Record> records = relatives();
    std::vector<Query> others;
    for (Record record : records) {
      if (!is_replaced_by(offer, record)) continue;
      if (record.query != query_) others.push_back(record.query);
      // Without a record of its own, a pinned version would be garbage.
      record.query.wanted = record.offer.id;
      const bool is_dropped =
          record.offer.id != offer.id && std::ranges::count(records, record.query, &Record::query) == 0;
      if (is_dropped && cache_.is_version_pinned(record.offer.id)) draft_->publish_copy(record);
    }
    Record published = draft_->publish(offer, contents);
    for (const Query& other : others) draft_->publish_copy({other, offer, contents});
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
  return Pull(cache, layout, source, query, freshness).run();
}

std::string cached_source_of(const Cache& cache, const std::string& layout, const Selector& wanted) {
  std::set<std::string> sources;
  for (const Record& record : cache.entries().readable) {
    const bool is_meant = wanted.matches(record.offer.id) || wanted == record.query.wanted;
    if (record.query.layout == layout && is_meant) sources.insert(record.query.source);
  }
  if (sources.empty()) reject("{} is not in the cache, and there is no default source; give --from", wanted.describe());
  if (sources.size() > 1) {
    reject("the cache has {} from {}; choose one with --from", wanted.describe(), joined(sources, " and ", in_quotes));
  }
  return *sources.begin();
}

}  // namespace camber::tank
