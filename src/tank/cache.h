// The tank's cache. Files are stored by their SHA-256, and an entry exists once its record has been renamed into place,
// after all that it names is on the disk. So reading needs no lock and no write, and no crash leaves half an entry.
//
//   objects/SHA256       every file, once
//   files/HASH/NAME      links to the objects of one entry, under their own names
//   entries/KEY.json     a record for each query
//   previous/KEY.json    the record that the query had before its last update
//   started/KEY.json     a record of a pull that has not ended, with the objects that it is after
//   partial/, work/      downloads and compilations under way; receipts for downloads of unknown hash
//   pins/, listings/     a file for each pin, with its number in their order; the last index of each source
//   secrets/             the whole of each URL that a record conceals; only the owner can read them
//   lock, locks/         pulls share the first, and removal takes it alone
#pragma once

#include "tank/secrets.h"
#include "tank/source.h"

namespace camber::tank {

struct Records {
  std::vector<Record> readable;
  std::vector<Path> damaged;
  std::vector<Path> newer;
};

class Cache {
 public:
  // The tank is a folder inside `folder`, which is CAMBER_CACHE_DIR by default. It writes only if it finds a secret in
  // a record, to move that away.
  Cache(const std::optional<Path>& folder, Observer observer);

  const Path& root() const { return root_; }
  const Observer& observer() const { return observer_; }

  Secrets secrets() const { return Secrets(root_ / "secrets"); }

  Records entries() const { return read_records("entries"); }
  Records started() const { return read_records("started"); }
  Records previous() const { return read_records("previous"); }
  std::vector<Record> entries_and_previous() const;

  void write_record(const char* folder, const Record& record) const;
  void remove_record(const char* folder, const Query& query) const;

  Path folder_of(const std::vector<Member>& members) const;
  Path path_of(const Record& record) const;  // of its first member, unless it has a kPathDetail
  Path object_path(const std::string& sha256) const;

  // Hashes every member, and names those that are missing or wrong.
  std::vector<std::string> damaged_members(const Record& record) const;

  // How much of a file is here, whole or in pieces, without checking it.
  uint64_t held_of(const std::string& sha256) const;

  // A source's last listing, for when it is out of reach. A cache that cannot be written just does not keep it.
  void remember(const std::string& location, std::string_view listing) const;
  std::optional<std::string> recall(const std::string& location) const;

  bool is_pinned(const Selector& entry) const;
  void add_pin(const Selector& pin) const;
  Path pin_path(const Selector& pin) const;

  // Nothing unless a pin names the entry's version. A later pin has a higher number.
  std::optional<uint64_t> version_pin_of(const Selector& entry) const;

  // For removal: waits until no pull is under way, and keeps others from starting.
  FileLock lock_alone() const;

 private:
  friend class Draft;

  Records read_records(const char* folder) const;
  void conceal_records(const char* folder) const;
  Path listing_path(const std::string& location) const { return root_ / "listings" / sha256_of(location); }
  FileLock lock(const Path& name, FileLock::Mode mode) const;

  Path root_;
  Observer observer_;
};

}  // namespace camber::tank
