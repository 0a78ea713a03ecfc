#include "openpilot/route/log/events.h"

#include <capnp/serialize.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "openpilot/route/log/log_stream.h"

namespace camber::replay {
namespace {

using Words = kj::ArrayPtr<const capnp::word>;

constexpr size_t kWord = sizeof(capnp::word);
constexpr size_t kLongestMessage = size_t{64} << 20;
constexpr uint32_t kMostSegments = 512;  // as in Cap'n Proto's own readers of streams

// Cuts a stream into messages, which are read where they were decompressed.
class Messages {
 public:
  explicit Messages(const Path& path) : stream_(path), buffer_(size_t{1} << 15) {}

  // Valid until the next call.
  std::optional<Words> next() {
    if (!has(1)) return std::nullopt;
    if (word(0) == 0) return skip_padding();
    if (static_cast<uint32_t>(word(0)) >= kMostSegments) reject("it is damaged, or not one of openpilot's logs");
    size_t size = 1;
    for (size_t expected = 0; (expected = capnp::expectedSizeInWordsFromPrefix(words(size))) > size; size = expected) {
      if (expected > kLongestMessage / kWord)
        reject("it has a message past the limit of {} MiB", kLongestMessage >> 20);
      if (!has(expected)) return std::nullopt;
    }
    // The padding may have begun within this message.
    if (has(size + 1) && word(size) == 0) {
      start_ += size;
      return skip_padding();
    }
    const Words message = words(size);
    start_ += size;
    return message;
  }

  bool is_cut_off() const { return stream_.is_cut_off() || is_padded_ || start_ * kWord < bytes_; }

 private:
  uint64_t word(size_t index) const { return buffer_[start_ + index]; }
  Words words(size_t count) const { return {reinterpret_cast<const capnp::word*>(&buffer_[start_]), count}; }

  bool has(size_t count) {
    if ((start_ + count) * kWord <= bytes_) return true;
    bytes_ -= start_ * kWord;
    std::memmove(buffer_.data(), buffer_.data() + std::exchange(start_, 0), bytes_);
    buffer_.resize(std::max(buffer_.size(), count));
    bytes_ += stream_.read(std::span(reinterpret_cast<char*>(buffer_.data()), buffer_.size() * kWord).subspan(bytes_));
    return count * kWord <= bytes_;
  }

  // A loss of power can leave a file its length, with zeros for what never reached the disk.
  std::nullopt_t skip_padding() {
    is_padded_ = true;
    for (; has(1); ++start_) {
      if (word(0) != 0) reject("it is damaged, with zeros in place of a message");
    }
    return std::nullopt;
  }

  LogStream stream_;
  std::vector<uint64_t> buffer_;
  size_t start_ = 0;  // in words
  size_t bytes_ = 0;
  bool is_padded_ = false;
};

}  // namespace

bool read_events(const Path& log, const std::function<void(wire::Event::Reader)>& visit) {
  try {
    Messages messages(log);
    while (const std::optional<Words> words = messages.next()) {
      capnp::FlatArrayMessageReader message(*words);
      visit(message.getRoot<wire::Event>());
    }
    return messages.is_cut_off();
  } catch (const kj::Exception&) {
    reject("cannot read the log {}: it has a message that is damaged, or not openpilot's", quoted_path(log));
  } catch (const Error& error) {
    fail(error.kind(), "cannot read the log {}: {}", quoted_path(log), error.what());
  }
}

}  // namespace camber::replay
