// Where models come from: a folder, a web server, Hugging Face, or a bucket of Google Cloud Storage.
#pragma once

#include <memory>

#include "tank/net/download.h"

namespace camber::tank {

// A path is relative to the source, and empty for the source's own location. It may also be an http(s) URL, as a
// catalogue's links are.
struct RemoteFile {
  std::string path;
  std::string name;  // what it is called in messages and in the cache

  // Each is checked if it is known. Hashes are in lower-case hex.
  std::optional<uint64_t> size;
  std::string sha256;
  std::string md5;

  std::string generation;  // of a listed file: it changes whenever the file does
  bool may_be_empty = false;

  // Tells its contents from earlier ones without a SHA-256, unless it is empty.
  const std::string& edition() const { return md5.empty() ? generation : md5; }
};

struct Listing {
  std::vector<RemoteFile> files;     // each named by what follows the prefix's last slash
  std::vector<std::string> folders;  // paths that end in a slash
};

enum class Depth : uint8_t { Children, Everything };

// Whatever goes wrong on the source's side is thrown as Unavailable.
class Source {
 public:
  // Touches nothing yet.
  Source(const std::string& location, NetworkOptions options, Observer observer);
  ~Source();

  // In one spelling, and concealed, so fit for messages and for the cache's records.
  const std::string& location() const { return location_; }
  std::string location_of(const std::string& path) const;

  // The same with the query, which may be a secret. It is only ever hashed, or given to Secrets.
  std::string whole_location_of(const std::string& path) const;

  // Of a source that is one file: its name, and the folder that it is in.
  std::string file_name() const;
  Source parent() const;

  bool is_offline() const { return options_.offline; }
  bool is_folder() const { return kind_ == Kind::Folder; }
  bool can_list() const { return kind_ != Kind::Web; }

  // A small file, or nothing if it is not there.
  std::optional<std::string> read(const std::string& path, Patience patience = Patience::Full);

  // The same for a file whose name is a guess, which is taken to be absent if the server refuses to give it.
  std::optional<std::string> probe(const std::string& path, Patience patience);

  // What has a path that starts with `prefix`, in order. End the prefix with a slash to list one folder.
  Listing list(const std::string& prefix, Depth depth, Patience patience = Patience::Full);

  // Fills the gaps of `into`. Checking the hashes is left to the cache.
  void download(const RemoteFile& file, PartialFile& into, const ByteProgress& progress);

 private:
  enum class Kind : uint8_t { Folder, Web, Bucket };

  size_t path_end() const;
  void require_access(const std::string& path) const;
  bool is_local(const std::string& path) const;
  std::string url_of(const std::string& path) const;
  HttpClient& client();

  Kind kind_ = Kind::Folder;
  std::string root_;
  std::string whole_location_;
  std::string location_;
  NetworkOptions options_;
  Observer observer_;
  std::unique_ptr<HttpClient> client_;
};

}  // namespace camber::tank
