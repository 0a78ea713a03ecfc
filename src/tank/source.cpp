#include "tank/source.h"

#include "tank/folder.h"
#include "tank/net/bucket.h"
#include "tank/net/url.h"

namespace camber::tank {

Source::Source(const std::string& location, NetworkOptions options, Observer observer)
    : root_(location), options_(std::move(options)), observer_(std::move(observer)) {
  if (location.empty()) reject("the source is empty; give a folder, an http(s) URL or gs://BUCKET/FOLDER");
  if (is_web_url(location)) {
    kind_ = Kind::Web;
  } else if (location.starts_with("gs://")) {
    kind_ = Kind::Bucket;
    Bucket{location};  // rejects a bad name now
  } else if (location.starts_with("file:///") || location.find("://") == std::string::npos) {
    root_ = absolute(Path(location.substr(location.starts_with("file:///") ? 7 : 0))).lexically_normal();
  } else {
    reject("the source {} is not a folder, an http(s) URL or gs://BUCKET/FOLDER", in_quotes(concealed(location)));
  }
  while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  whole_location_ = printable(without_credentials(root_));
  location_ = concealed(whole_location_);
  if (kind_ == Kind::Web && location.find('?') != std::string::npos) root_ = location;  // a token may end in a slash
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
