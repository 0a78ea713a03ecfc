#include "tank/source.h"

#include <cstdlib>

#include "tank/folder.h"
#include "tank/net/bucket.h"
#include "tank/net/url.h"

namespace camber::tank {

namespace {

constexpr std::string_view kHubScheme = "hf://";

// hf://OWNER/REPO[@REVISION]/PATH, as Hugging Face's own clients spell it.
std::string hub_url_of(const std::string& location) {
  const std::string rest = location.substr(kHubScheme.size()) + "/";
  const size_t repository_end = rest.find('/', rest.find('/') + 1);
  if (repository_end == std::string::npos || !is_safe_name(rest.substr(0, rest.size() - 1)) ||
      rest.find('?') != std::string::npos) {
    reject("{} is not of the form hf://OWNER/REPO/FILE", in_quotes(concealed(location)));
  }
  const size_t at = std::min(rest.find('@'), repository_end);
  const std::string revision = at == repository_end ? "main" : rest.substr(at + 1, repository_end - at - 1);
  const char* endpoint = std::getenv("HF_ENDPOINT");
  const std::string hub = endpoint != nullptr && *endpoint != '\0' ? endpoint : "https://huggingface.co";
  const std::string path = rest.substr(repository_end, rest.size() - 1 - repository_end);
  return url_under(hub, rest.substr(0, at)) + "/resolve/" + percent_encoded(revision, "%") + percent_encoded(path, "/");
}

}  // namespace

Source::Source(const std::string& location, NetworkOptions options, Observer observer)
    : root_(location), options_(std::move(options)), observer_(std::move(observer)) {
  if (location.empty()) reject("the source is empty; give a folder, an http(s) URL, gs:// or hf://");
  if (is_web_url(location) || location.starts_with(kHubScheme)) {
    kind_ = Kind::Web;
  } else if (location.starts_with("gs://")) {
    kind_ = Kind::Bucket;
    Bucket{location};  // rejects a bad name now
  } else if (location.starts_with("file:///") || location.find("://") == std::string::npos) {
    root_ = absolute(Path(location.substr(location.starts_with("file:///") ? 7 : 0))).lexically_normal();
  } else {
    reject("the source {} is not a folder, an http(s) URL, gs://BUCKET/FOLDER or hf://OWNER/REPO/FILE",
           in_quotes(concealed(location)));
  }
  const bool has_query = path_end() < root_.size();
  while (!has_query && root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  whole_location_ = printable(without_credentials(root_));
  location_ = concealed(whole_location_);
  if (root_.starts_with(kHubScheme)) root_ = hub_url_of(root_);
}

size_t Source::path_end() const { return kind_ == Kind::Web ? std::min(root_.find('?'), root_.size()) : root_.size(); }

std::string Source::file_name() const {
  const std::string path = root_.substr(0, path_end());
  const std::string name = path.substr(path.rfind('/') + 1);
  return kind_ == Kind::Web ? percent_decoded(name) : name;
}

Source Source::parent() const {
  return {root_.substr(0, root_.rfind('/', path_end()) + 1) + root_.substr(path_end()), options_, observer_};
}

Source::~Source() = default;

std::string Source::location_of(const std::string& path) const {
  return kind_ == Kind::Web && !is_web_url(path) ? url_under(location_, path) : concealed(whole_location_of(path));
}

std::string Source::whole_location_of(const std::string& path) const {
  if (is_web_url(path)) return printable(without_credentials(path));
  if (kind_ == Kind::Web) return url_under(whole_location_, path);
  return path.empty() ? whole_location_ : whole_location_ + "/" + printable(path);
}

void Source::require_access(const std::string& path) const {
  if (options_.offline) {
    throw Unavailable(
        formatted("{} is not in the cache, and --offline forbids fetching it", in_quotes(location_of(path))));
  }
  if (is_concealed(is_web_url(path) ? path : root_)) {
    throw Unavailable(formatted("the query of {} is not known to this user of the cache; give --from the whole URL",
                                in_quotes(location_of(path))));
  }
  const std::string_view name = std::string_view(path).substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
  if (!path.empty() && !is_web_url(path) && !is_safe_name(name)) {
    reject("{} names the file {}, which is not inside it", in_quotes(location_), in_quotes(path));
  }
}

bool Source::is_local(const std::string& path) const { return kind_ == Kind::Folder && !is_web_url(path); }

std::string Source::url_of(const std::string& path) const {
  if (is_web_url(path)) return well_formed(path);
  return kind_ == Kind::Bucket ? Bucket(root_).media_url(path) : url_under(well_formed(root_), path);
}

HttpClient& Source::client() {
  if (!client_) client_ = std::make_unique<HttpClient>(kind_ == Kind::Folder ? "" : url_of(""), options_);
  return *client_;
}

std::optional<std::string> Source::read(const std::string& path, Patience patience) {
  require_access(path);
  return is_local(path) ? Folder(root_).read(path) : fetch_document(client(), url_of(path), patience, observer_);
}

std::optional<std::string> Source::probe(const std::string& path, Patience patience) try {
  return read(path, patience);
} catch (const Forbidden&) {
  return std::nullopt;
}

Listing Source::list(const std::string& prefix, Depth depth, Patience patience) {
  require_access(prefix);
  if (!can_list()) reject("{} cannot be listed, being a web server; give a folder or gs://", in_quotes(location_));
  if (kind_ == Kind::Folder) return Folder(root_).list(prefix, depth);
  return Bucket(root_).list(prefix, depth,
                            [&](const std::string& url) { return fetch_document(client(), url, patience, observer_); });
}

void Source::download(const RemoteFile& file, PartialFile& into, const ByteProgress& progress) {
  require_access(file.path);
  if (is_local(file.path)) return Folder(root_).copy(file, into, progress);
  const bool is_in_bucket = kind_ == Kind::Bucket && !is_web_url(file.path);
  const DownloadRequest request = {
      .url = url_of(file.path),
      .subject = formatted("{} from {}", in_quotes(file.name), in_quotes(location_of(file.path))),
      .size = file.size,
      .is_hash_known = !file.sha256.empty(),
      .is_in_bucket = is_in_bucket,
      .generation = is_in_bucket ? file.generation : ""};
  tank::download(client(), request, into, progress, observer_);
}

}  // namespace camber::tank
