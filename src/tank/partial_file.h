// A file that arrives in pieces, in any order, over any number of runs.
#pragma once

#include <map>
#include <memory>

#include "tank/digest.h"

namespace camber::tank {

struct ByteRange {
  uint64_t start = 0;
  uint64_t stop = 0;
};

// A journal beside the file has each piece's place and checksum. Neither is synced until the end: after a power cut,
// whichever pieces still match their checksums are kept. The caller keeps other processes away.
class PartialFile {
 public:
  explicit PartialFile(Path path);
  ~PartialFile();

  // What the pieces are pieces of, in the writer's own words: one line.
  const std::string& identity() const { return identity_; }
  uint64_t held() const { return held_; }

  // The first missing range at or after `start`. The last one never stops.
  ByteRange gap_from(uint64_t start) const;

  // Drops every piece.
  void restart(const std::string& identity);

  // Fails at once if the disk has no room for the rest of `size` bytes.
  void require_room(uint64_t size) const;

  void write(uint64_t offset, std::span<const std::byte> piece);

  // Once there is no gap between the pieces: syncs the file, and gives its digest.
  Digest finish();

  const Path& path() const { return path_; }
  void move_to(const Path& destination);
  void discard();

  // About how much has arrived. It neither checks nor changes anything.
  static uint64_t held_at(const Path& path);

 private:
  class TrailingHasher;

  void replay_journal();
  void hold(ByteRange piece);

  Path path_;
  Descriptor file_;
  Descriptor journal_;
  std::string identity_;
  std::map<uint64_t, uint64_t> extents_;  // start to stop, with neighbours merged
  uint64_t held_ = 0;
  std::unique_ptr<TrailingHasher> hasher_;
};

}  // namespace camber::tank
