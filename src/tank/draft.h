// Adding an entry to the cache.
#pragma once

#include "tank/cache.h"

namespace camber::tank {

// An entry in the making. While it lives, no other process pulls the same name or removes anything.
class Draft {
 public:
  Draft(const Cache& cache, Query query);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  // Names what is to be fetched. With `afresh`, objects that are already here are downloaded all the same.
  void begin(const Offer& offer, bool afresh);
  bool is_afresh() const { return afresh_; }

  // Each of these stores objects. A download is resumed, checked, and skipped if its object is here and intact.
  std::vector<Member> fetch(Source& source, const std::vector<RemoteFile>& files);
  Member adopt(const std::string& name, const Path& file_in_scratch);

  // An empty folder on the cache's own disk, which lasts as long as the draft.
  Path scratch() const;

  // A folder in which the members have their names.
  Path lay_out(const std::vector<Member>& members) const;

  // Replaces the record of the draft's query, in one step.
  void publish(const Record& record);

  // For files that arrived whole but turned out wrong: the next pull does not build on them.
  void abandon();

 private:
  std::optional<Digest> find_stored(const std::string& key, const RemoteFile& file) const;
  Path receipt_path(const std::string& key) const;
  Digest fetch_one(Source& source, const RemoteFile& file, const ByteProgress& progress);

  const Cache& cache_;
  Query query_;
  FileLock shared_lock_;
  FileLock name_lock_;
  Path scratch_;
  Record started_;
  bool afresh_ = false;
};

}  // namespace camber::tank
