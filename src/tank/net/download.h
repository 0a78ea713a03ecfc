// Fetching over HTTP, with retries: a document into memory, or a large file in parallel ranges.
#pragma once

#include "tank/net/http.h"
#include "tank/observer.h"

namespace camber::tank {

inline constexpr uint64_t kLargestDocument = 32 << 20;

// Brief is for a caller with a cached copy to fall back on: a server that does not answer at all is tried only twice,
// and one that asks for a longer wait than the timeout only once.
enum class Patience : uint8_t { Full, Brief };

// Status 403, which is also all that S3 says of a missing file.
class Forbidden : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// Gives nothing for status 404.
std::optional<std::string> fetch_document(HttpClient& client, const std::string& url, Patience patience,
                                          const Observer& observer);

struct DownloadRequest {
  std::string url;
  std::string subject;  // for messages
  std::optional<uint64_t> size;
  bool is_hash_known = false;  // otherwise only the server can say whether two pieces belong together
  bool is_in_bucket = false;   // so the URL can name a generation
  std::string generation;      // from a listing
};

using ByteProgress = std::function<void(uint64_t held, std::optional<uint64_t> size)>;

// Fills the gaps of `file`, or starts it again if the object has changed.
void download(HttpClient& client, const DownloadRequest& request, PartialFile& file, const ByteProgress& progress,
              const Observer& observer);

}  // namespace camber::tank
