#include "tank/net/download.h"

#include <algorithm>
#include <charconv>
#include <list>

#include "base/foreign_files.h"
#include "tank/net/backoff.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

constexpr uint64_t kRangeBytes = 8 << 20;
constexpr size_t kPieceBytes = 1 << 20;
constexpr Seconds kLongestUnsaved(0.25);
constexpr uint64_t kEndless = std::numeric_limits<uint64_t>::max();

// Removes `prefix` and a number from the front of `text`.
std::optional<uint64_t> take_number(std::string_view& text, std::string_view prefix = "") {
  if (!text.starts_with(prefix)) return std::nullopt;
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return number;
}

struct Content {
  ByteRange range;
  std::optional<uint64_t> size;  // of the whole object
};

// Gives nothing for a partial reply that does not say where it lies in the whole.
std::optional<Content> content_of(const Reply& reply) {
  const std::string header = reply.header(reply.status == 206 ? "content-range" : "content-length");
  std::string_view text = header;
  if (reply.status != 206) {
    const std::optional<uint64_t> size = take_number(text);
    return Content{{0, size.value_or(kEndless)}, size};
  }
  const std::optional<uint64_t> first = take_number(text, "bytes ");
  const std::optional<uint64_t> last = take_number(text, "-");
  const std::optional<uint64_t> size = take_number(text, "/");
  if (!first || !last || !size || *first > *last || *last >= *size) return std::nullopt;
  return Content{{*first, *last + 1}, size};
}

// What changes when the object does. A weak ETag promises nothing about bytes.
std::string validator_of(const Reply& reply) {
  for (const char* name : {"x-goog-generation", "etag", "last-modified"}) {
    if (std::string value = reply.header(name); !value.empty() && !value.starts_with("W/")) return value;
  }
  return "";
}

class Download {
 public:
  Download(HttpClient& client, const DownloadRequest& request, PartialFile& file, const Observer& observer)
      : client_(client),
        request_(request),
        file_(file),
        backoff_(request.subject, client.options().retries, observer),
        size_(request.size),
        generation_(request.generation) {}

  void run(const ByteProgress& progress) {
    if (size_ && !file_.identity().starts_with(identity_of(size_, ""))) file_.restart("");
    if (size_) file_.require_room(*size_);
    while (!lanes_.empty() || !size_ || file_.gap_from(0).start < *size_) {
      progress(file_.held(), size_);
      while (may_open_lane() && open_lane()) continue;
      client_.advance();
      for (Lane& lane : lanes_) attend_to(lane);
      std::erase_if(lanes_, [](const Lane& lane) { return lane.is_void || lane.exchange->is_over(); });
    }
  }

 private:
  // One request, and what it has received but not yet saved.
  struct Lane {
    ByteRange unsaved;
    int round = 0;
    std::optional<Reply> whole_reply;  // a 200 that waits to be judged by its first bytes
    bool is_partial = false;
    bool has_received = false;
    bool is_void = false;  // the file has started again without it
    std::vector<std::byte> buffer;
    Clock::time_point saved_at = Clock::now();
    std::optional<Exchange> exchange;
  };

  static std::string identity_of(std::optional<uint64_t> size, const std::string& validator) {
    return formatted("{} {}", size ? std::to_string(*size) : "?", validator);
  }

  // One lane finds out whether the server is well and gives ranges, before others join it.
  bool may_open_lane() const {
    return !backoff_.is_waiting() && std::ssize(lanes_) < (is_flowing_ ? client_.options().connections : 1);
  }

  ByteRange first_unclaimed() const {
    ByteRange gap = file_.gap_from(0);
    const auto claims_start = [&](const Lane& lane) {
      return lane.unsaved.start <= gap.start && gap.start < lane.unsaved.stop;
    };
    for (auto lane = lanes_.begin(); (lane = std::ranges::find_if(lanes_, claims_start)) != lanes_.end();) {
      gap = file_.gap_from(lane->unsaved.stop);
    }
    for (const Lane& lane : lanes_) {
      if (lane.unsaved.start > gap.start) gap.stop = std::min(gap.stop, lane.unsaved.start);
    }
    return {gap.start, std::min({gap.stop, gap.start + kRangeBytes, size_.value_or(kEndless)})};
  }

  bool open_lane() {
    const ByteRange range = uses_ranges_ ? first_unclaimed() : ByteRange{0, kEndless};
    if (range.start >= range.stop) return false;
    Lane& lane = lanes_.emplace_back();
    if (!spare_buffers_.empty()) {
      lane.buffer = std::move(spare_buffers_.back());
      spare_buffers_.pop_back();
    }
    lane.unsaved = range;
    lane.round = round_;
    lane.exchange.emplace(
        client_, Request{request_.url + (generation_.empty() ? "" : "&generation=" + percent_encoded(generation_)),
                         uses_ranges_ ? std::optional(range) : std::nullopt,
                         [this, &lane](const Reply& reply) { take_reply(lane, reply); },
                         [this, &lane](std::span<const std::byte> bytes) { take_body(lane, bytes); }});
    return true;
  }

  void take_reply(Lane& lane, const Reply& reply) {
    if (lane.is_void) return;
    if (reply.status == 200) {
      lane.whole_reply = reply;
      return;
    }
    const std::optional<Content> content = content_of(reply);
    if (content) require_size(content->size);
    const std::string validator = request_.is_hash_known         ? "by hash"
                                  : !request_.generation.empty() ? request_.generation
                                                                 : validator_of(reply);
    const bool is_as_asked =
        content && content->range.start == lane.unsaved.start && content->range.stop <= lane.unsaved.stop;
    const bool is_everything = is_as_asked && content->range.start == 0 && content->range.stop == content->size;
    // Ranges that cannot be placed, or told from those of another object, are as good as refused.
    if (!is_as_asked || (!is_everything && (validator.empty() || !uses_ranges_)))
      throw Failure{"its ranges are unusable", false, 416};

    if (const std::string identity = identity_of(content->size, validator);
        identity != file_.identity() || validator.empty()) {
      if (file_.held() > 0 && ++changes_ > client_.options().retries + 1) backoff_.give_up("it keeps changing");
      start_again(lane, identity, content->size);
    }
    if (request_.is_in_bucket && generation_.empty()) generation_ = reply.header("x-goog-generation");
    size_ = content->size;
    lane.unsaved = content->range;
    lane.is_partial = is_flowing_ = true;
  }

  // The server sends the whole object. What is already here goes only once this looks like the real thing.
  void take_whole(Lane& lane, const Reply& reply, std::span<const std::byte> first_bytes) {
    const Content content = *content_of(reply);
    const std::string kind = describe_foreign_file(first_bytes).value_or("");
    if (kind.starts_with("an HTML page") && (!content.size || content.size != request_.size)) {
      backoff_.give_up("the server sent an HTML page in its place, as a login portal would");
    }
    require_size(content.size);
    const std::optional<uint64_t> size = content.size ? content.size : request_.size;
    start_again(lane, identity_of(size, request_.is_hash_known ? "by hash" : validator_of(reply)), size);
    lane.unsaved = {0, size.value_or(kEndless)};
    is_flowing_ = false;
  }

  void require_size(std::optional<uint64_t> size) const {
    if (!size || !request_.size || size == request_.size) return;
    backoff_.give_up(formatted("the server has {} bytes where {} were expected", *size, *request_.size));
  }

  void start_again(const Lane& survivor, const std::string& identity, std::optional<uint64_t> size) {
    for (Lane& lane : lanes_) lane.is_void = &lane != &survivor;
    file_.restart(identity);
    size_ = size;
    if (size_) file_.require_room(*size_);
  }

  void take_body(Lane& lane, std::span<const std::byte> bytes) {
    if (lane.is_void) return;
    if (lane.whole_reply) take_whole(lane, *std::exchange(lane.whole_reply, std::nullopt), bytes);
    if (lane.buffer.size() + bytes.size() > lane.unsaved.stop - lane.unsaved.start) {
      backoff_.give_up("the server sent more bytes than were expected");
    }
    lane.has_received = lane.has_received || !bytes.empty();
    lane.buffer.reserve(kPieceBytes);
    while (!bytes.empty()) {
      // Pieces end on multiples of their size, so that no page is written again while the disk has it.
      const size_t room = kPieceBytes - (lane.unsaved.start + lane.buffer.size()) % kPieceBytes;
      const std::span<const std::byte> taken = bytes.first(std::min(room, bytes.size()));
      lane.buffer.insert(lane.buffer.end(), taken.begin(), taken.end());
      bytes = bytes.subspan(taken.size());
      if (taken.size() == room) save(lane);
    }
  }

  void save(Lane& lane) {
    if (lane.is_partial && !lane.buffer.empty()) backoff_.forgive();
    file_.write(lane.unsaved.start, lane.buffer);
    lane.unsaved.start += lane.buffer.size();
    lane.buffer.clear();
    lane.saved_at = Clock::now();
  }

  void attend_to(Lane& lane) {
    if (lane.is_void) return;
    const bool is_over = lane.exchange->is_over();
    if (is_over || Clock::now() - lane.saved_at > kLongestUnsaved) save(lane);
    if (!is_over) return;
    spare_buffers_.push_back(std::move(lane.buffer));
    if (lane.exchange->failure()) return recover(lane, *lane.exchange->failure());
    if (lane.unsaved.stop == kEndless) size_ = lane.unsaved.stop = lane.unsaved.start;
    if (lane.unsaved.start < lane.unsaved.stop) recover(lane, {"the reply ended early", true});
  }

  void recover(const Lane& lane, Failure failure) {
    if (lane.is_partial && lane.has_received && failure.is_transient) return;  // it gained ground, so go straight on
    is_flowing_ = false;
    if (lane.round != round_) return;  // lanes that fail together count once
    ++round_;
    if (failure.status == 416 && std::exchange(uses_ranges_, false)) {
      for (Lane& other : lanes_) other.is_void = true;
      return;
    }
    if (failure.status == 404 && !generation_.empty()) {
      failure = {"it was replaced while it was being fetched", request_.generation.empty()};
      generation_ = request_.generation;
    }
    backoff_.after(failure);
  }

  HttpClient& client_;
  const DownloadRequest& request_;
  PartialFile& file_;
  Backoff backoff_;
  std::optional<uint64_t> size_;
  std::string generation_;
  bool uses_ranges_ = true;
  bool is_flowing_ = false;
  int round_ = 0;
  int changes_ = 0;
  std::vector<std::vector<std::byte>> spare_buffers_;  // fresh ones would fault in every page again
  std::list<Lane> lanes_;
};

}  // namespace

std::optional<std::string> fetch_document(HttpClient& client, const std::string& url, Patience patience,
                                          const Observer& observer) {
  Backoff backoff(in_quotes(concealed(url)), client.options().retries, observer);
  while (true) {
    std::string text;
    const auto append = [&](std::span<const std::byte> bytes) {
      text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      if (text.size() > kLargestDocument) backoff.give_up("it is too large for a listing");
    };
    const Exchange exchange(
        client, {.url = url, .on_reply = [](const Reply&) {}, .on_body = append, .may_be_compressed = true});
    while (!exchange.is_over()) client.advance();
    if (!exchange.failure()) return text;

    const Failure& failure = *exchange.failure();
    if (failure.status == 404) return std::nullopt;
    if (failure.status == 403 && !failure.is_transient) {
      throw Forbidden(formatted("cannot fetch {}: {}", in_quotes(concealed(url)), failure.cause));
    }
    const bool is_slow =
        (failure.status == 0 && backoff.failures() > 0) || failure.retry_after > Seconds(client.options().timeout);
    if (patience == Patience::Brief && is_slow) backoff.give_up(failure.cause);
    backoff.after(failure);
    while (backoff.is_waiting()) client.advance();
  }
}

void download(HttpClient& client, const DownloadRequest& request, PartialFile& file, const ByteProgress& progress,
              const Observer& observer) {
  Download(client, request, file, observer).run(progress);
}

}  // namespace camber::tank
