#include "tank/partial_file.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <condition_variable>
#include <cstring>
#include <limits>
#include <mutex>
#include <thread>

#include "base/fingerprint.h"
#include "base/os/file_system.h"
#include "base/os/page_cache.h"
#include "tank/disk.h"

namespace camber::tank {
namespace {

constexpr uint64_t kLargestPiece = 16 << 20;

// A journal is a line with this and the identity, and then a JournalEntry for each piece.
constexpr std::string_view kJournalHeading = "camber pieces 1 ";

struct JournalEntry {
  uint64_t offset = 0;
  uint64_t length = 0;
  Fingerprint checksum;
};

Fingerprint checksum_of(uint64_t offset, std::span<const std::byte> piece) {
  return Fingerprint::of(piece).with(static_cast<int64_t>(offset));
}

Path journal_of(const Path& path) { return path.string() + ".pieces"; }

struct Journal {
  std::string identity;
  std::vector<JournalEntry> entries;
};

Journal read_journal(const Path& path) {
  const std::string text = read_small_file(journal_of(path)).value_or("");
  const size_t line_end = text.find('\n');
  if (!text.starts_with(kJournalHeading) || line_end == std::string::npos) return {};
  Journal journal = {text.substr(kJournalHeading.size(), line_end - kJournalHeading.size())};
  for (size_t at = line_end + 1; at + sizeof(JournalEntry) <= text.size(); at += sizeof(JournalEntry)) {
    std::memcpy(&journal.entries.emplace_back(), text.data() + at, sizeof(JournalEntry));
  }
  return journal;
}

Descriptor open_for_writing(const Path& path, int flags) {
  make_folders(path.parent_path());
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, 0666));
  if (!file) fail_to_write(path);
  return file;
}

}  // namespace

// Hashes the front of the file on another thread as it grows, so that the hash is ready when the last piece is.
class PartialFile::TrailingHasher {
 public:
  explicit TrailingHasher(const Descriptor& file) : file_(file), thread_([this] { follow(); }) {}
  ~TrailingHasher() { stop(Order::Abandon); }

  void extend_to(uint64_t length) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(length_, length) != length) changed_.notify_one();
  }

  // Gives nothing if the file could not be read back.
  std::optional<Digest> finish() {
    stop(Order::Finish);
    if (hashed_ != length_) return std::nullopt;
    return Digest{length_, hasher_.finish()};
  }

 private:
  enum class Order : uint8_t { Follow, Finish, Abandon };

  void stop(Order order) {
    {
      const std::scoped_lock lock(mutex_);
      order_ = order;
      changed_.notify_one();
    }
    if (thread_.joinable()) thread_.join();
  }

  uint64_t await_more() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return length_ > hashed_ || order_ != Order::Follow; });
    return order_ == Order::Abandon ? hashed_ : std::min(length_, hashed_ + kLargestPiece);
  }

  void follow() {
    for (uint64_t stop = await_more(); stop > hashed_; stop = await_more()) {
      // The disk then works alongside the network, and little is left for the last sync.
      start_writing_back(file_, hashed_, stop - hashed_);
      if (!read_range(file_, hashed_, stop, [&](std::span<const std::byte> block) { hasher_.add(block); })) return;
      hashed_ = stop;
      release_pages();
    }
  }

  // Otherwise a large file would push other programs out of the page cache. Reusing a few pages is also much quicker
  // than taking fresh ones. Those just behind the hash are left, since the disk may not have them yet.
  void release_pages() {
    if (hashed_ < released_ + 2 * kLargestPiece) return;
    drop_from_page_cache(file_, released_, kLargestPiece);
    released_ += kLargestPiece;
  }

  const Descriptor& file_;
  Hasher hasher_;
  uint64_t hashed_ = 0;
  uint64_t released_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t length_ = 0;
  Order order_ = Order::Follow;
  std::thread thread_;
};

PartialFile::PartialFile(Path path)
    : path_(std::move(path)),
      file_(open_for_writing(path_, 0)),
      journal_(open_for_writing(journal_of(path_), O_APPEND)),
      hasher_(std::make_unique<TrailingHasher>(file_)) {
  replay_journal();
}

PartialFile::~PartialFile() {
  if (held_ == 0) discard();
}

void PartialFile::replay_journal() {
  const Journal journal = read_journal(path_);
  identity_ = journal.identity;
  std::vector<std::byte> piece;
  for (const auto& [offset, length, checksum] : journal.entries) {
    if (length == 0 || length > kLargestPiece) continue;
    piece.resize(length);
    const bool is_whole = pread(file_.number(), piece.data(), length, offset) == static_cast<ssize_t>(length);
    if (is_whole && checksum_of(offset, piece) == checksum) hold({offset, offset + length});
  }
  if (held_ == 0) return restart("");
  // A torn entry at the end would put every later one out of step.
  const size_t whole = kJournalHeading.size() + identity_.size() + 1 + journal.entries.size() * sizeof(JournalEntry);
  if (ftruncate(journal_.number(), whole) != 0) fail_to_write(journal_of(path_));
}

void PartialFile::hold(ByteRange piece) {
  auto next = extents_.upper_bound(piece.start);
  if (next != extents_.begin() && std::prev(next)->second >= piece.start) --next;
  for (; next != extents_.end() && next->first <= piece.stop; next = extents_.erase(next)) {
    piece = {std::min(piece.start, next->first), std::max(piece.stop, next->second)};
    held_ -= next->second - next->first;
  }
  extents_[piece.start] = piece.stop;
  held_ += piece.stop - piece.start;
  if (piece.start == 0) hasher_->extend_to(piece.stop);
}

ByteRange PartialFile::gap_from(uint64_t start) const {
  const auto next = extents_.upper_bound(start);
  if (next != extents_.begin()) start = std::max(start, std::prev(next)->second);
  return {start, next == extents_.end() ? std::numeric_limits<uint64_t>::max() : next->first};
}

void PartialFile::restart(const std::string& identity) {
  hasher_ = std::make_unique<TrailingHasher>(file_);
  extents_.clear();
  held_ = 0;
  identity_ = identity;
  if (ftruncate(journal_.number(), 0) != 0 || (size_of(file_) > 0 && ftruncate(file_.number(), 0) != 0) ||
      !journal_.write(bytes_of(formatted("{}{}\n", kJournalHeading, identity)))) {
    fail_to_write(path_);
  }
}

void PartialFile::require_room(uint64_t size) const {
  struct statvfs disk = {};
  if (fstatvfs(file_.number(), &disk) != 0 || disk.f_blocks == 0) return;
  const uint64_t room = (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
  if (size <= held_ + room) return;
  fail(ErrorKind::Environment, "no space is left in {}: {} more bytes are needed and {} are free; see camber tank gc",
       in_quotes(path_.parent_path().string()), size - held_, room);
}

void PartialFile::write(uint64_t offset, std::span<const std::byte> piece) {
  if (piece.empty()) return;
  ensure(piece.size() <= kLargestPiece, "a piece is small enough to check");
  const JournalEntry entry = {offset, piece.size(), checksum_of(offset, piece)};
  if (lseek(file_.number(), offset, SEEK_SET) < 0 || !file_.write(piece) ||
      !journal_.write(std::as_bytes(std::span(&entry, 1)))) {
    fail_to_write(path_);
  }
  hold({offset, offset + piece.size()});
}

Digest PartialFile::finish() {
  ensure(gap_from(0).start == held_, "a finished file has no gap");
  if (ftruncate(file_.number(), held_) != 0 || !sync_to_disk(file_)) fail_to_write(path_);
  const std::optional<Digest> digest = hasher_->finish();
  if (!digest) fail(ErrorKind::Environment, "cannot read {} back from the disk", quoted_path(path_));
  return *digest;
}

void PartialFile::move_to(const Path& destination) {
  move_file(path_, destination);
  discard();
}

void PartialFile::discard() {
  unlink(journal_of(path_).c_str());
  unlink(path_.c_str());
}

uint64_t PartialFile::held_at(const Path& path) {
  uint64_t held = 0;
  for (const JournalEntry& entry : read_journal(path).entries) held += std::min(entry.length, kLargestPiece);
  return held;
}

}  // namespace camber::tank
