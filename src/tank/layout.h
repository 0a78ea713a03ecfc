// A kind of store. A layout knows where its store keeps things; hits, locks, updates, repairs and states are the same
// for all of them, and live in pull.h and listing.h.
#pragma once

#include "tank/draft.h"

namespace camber::tank {

struct ListedOffer {
  Offer offer;
  bool is_latest = true;  // what a pull without a version would get
  std::optional<uint64_t> download_size;
  std::optional<std::string> obstacle;  // why it does not run here
  bool is_yanked = false;
};

// The other layouts only fetch.
inline bool gives_artifacts(std::string_view layout) { return layout != "shark" && layout != "sunnypilot"; }

class Layout {
 public:
  virtual ~Layout() = default;

  // Asks the source what `wanted` stands for today. One that has no index must fetch the files to tell.
  virtual Offer resolve(Source& source, const Selector& wanted, Patience patience, Draft& draft) = 0;

  // Fetches and checks an offer's files. `earlier` is the cache's damaged or outdated copy, or null.
  virtual Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* earlier) = 0;

  // Whether a caller who asks for `wanted` may be given an entry of the cache at all, as it is or once it is repaired.
  virtual bool admits(const Selector& /*wanted*/, const Offer& /*cached*/) { return true; }

  // Whether an intact entry of the cache is of use to this caller.
  virtual bool can_use(const Record& /*record*/) { return true; }

  // Whether an entry of the cache runs here as it is, whatever it would take to obtain it again.
  virtual bool runs(const Record& /*record*/) { return false; }

  // Whether a pull may spell an entry's name like this.
  virtual bool is_called(const Offer& offer, const std::string& name) { return offer.id.name == name; }

  // Whether `wanted`, which matches `entry`, could stand for it, going by what was last seen of the source.
  virtual bool could_mean(const Source& /*source*/, const Selector& /*wanted*/, const Selector& /*entry*/) {
    return true;
  }

  // Whether its publisher had withdrawn `entry` when the source was last seen.
  virtual bool is_yanked(const Source& /*source*/, const Selector& /*entry*/) { return false; }

  // Otherwise an entry that cannot be repaired still serves, as long as its first member is intact.
  virtual bool needs_every_member() const { return false; }

  virtual std::vector<ListedOffer> list(Source& source) = 0;
};

// Reads a source's index or catalogue and gives it to `parse`, which throws if it is not one. The cache keeps the last
// that parsed, and offline that one is used; with `may_be_stale`, so it is if the source is out of reach, with a note.
void read_catalogue(const Cache& cache, Source& source, const std::string& path, Patience patience, bool may_be_stale,
                    const std::function<void(const std::string& text)>& parse);

}  // namespace camber::tank
