#include "tank/net/http.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/cancellation.h"
#include "base/os/channels.h"
#include "base/version.h"
#include "tank/net/curl.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

constexpr int kMostRedirects = 20;
constexpr long kReceiveBufferBytes = 128 << 10;

constexpr std::array kTransientResults = {
    CURLE_COULDNT_RESOLVE_PROXY,
    CURLE_COULDNT_RESOLVE_HOST,
    CURLE_COULDNT_CONNECT,
    CURLE_HTTP2,
    CURLE_HTTP2_STREAM,
    CURLE_PARTIAL_FILE,
    CURLE_GOT_NOTHING,
    CURLE_SEND_ERROR,
    CURLE_RECV_ERROR,
    CURLE_OPERATION_TIMEDOUT,
    CURLE_SSL_CONNECT_ERROR,
};

Failure private_refusal(const Origin& origin) {
  return {formatted("a public server leads to {0}, which is a private address; to go there, add --allow-host {0}",
                    printable(origin.host + ":" + origin.port))};
}

// libcurl leaves these to its program.
const char* chosen_certificates() {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* file = std::getenv(variable); file != nullptr && *file != '\0') return file;
  }
  return nullptr;
}

}  // namespace

// No exception may pass through libcurl.
template <class Action>
bool Exchange::attempt(const Action& action) noexcept {
  heard_at_ = Clock::now();
  try {
    action();
    return true;
  } catch (Failure& failure) {
    failure_ = std::move(failure);
  } catch (...) {
    if (!client_.thrown_) client_.thrown_ = std::current_exception();
    failure_.emplace();
  }
  return false;
}

Exchange::Exchange(HttpClient& client, Request request) : client_(client), request_(std::move(request)) {
  const Origin& home = client_.home_;
  began_at_home_ = Origin::of(request_.url) == home;
  if (!began_at_home_ && !home.host.empty()) {
    trail_ = client_.home_trail_.value_or(Trail{home.scheme == "https", !is_private_host(home.host)});
  }
  follow(request_.url);
}

Exchange::~Exchange() { close(); }

void Exchange::follow(const std::string& url) {
  if (!attempt([&] { send(url); })) end(failure_);
}

void Exchange::send(const std::string& url) {
  require_allowed(url);
  if (const std::optional<Login> login = Login::in(url)) login_ = login;
  request_.url = without_credentials(url);
  close();
  reply_ = {};
  error_text_.assign(CURL_ERROR_SIZE, '\0');
  handle_ = curl().easy_init();
  if (handle_ == nullptr) throw std::bad_alloc();

  const curl_write_callback on_header = [](char* data, size_t, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { exchange.take_header({data, size}); }) ? size : 0;
  };
  const curl_write_callback on_body = [](char* data, size_t, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { exchange.take_body(bytes_of({data, size})); }) ? size : 0;
  };
  const curl_opensocket_callback on_socket = [](void* self, curlsocktype, curl_sockaddr* address) {
    return static_cast<Exchange*>(self)->open_socket(*address);
  };
  const auto set = [&](CURLoption option, auto value) { curl().easy_setopt(handle_, option, value); };
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_USERAGENT, formatted("camber/{}", version()).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_OPENSOCKETFUNCTION, on_socket);
  set(CURLOPT_OPENSOCKETDATA, this);
  for (const std::optional<Login>& login : {client_.login_, login_}) {
    if (!login || login->origin != origin_) continue;
    set(CURLOPT_USERNAME, login->user.c_str());
    set(CURLOPT_PASSWORD, login->password.c_str());
  }
  if (request_.may_be_compressed) set(CURLOPT_ACCEPT_ENCODING, "");  // all that this libcurl can unpack
  if (const char* file = chosen_certificates()) set(CURLOPT_CAINFO, file);
  if (request_.range) set(CURLOPT_RANGE, formatted("{}-{}", request_.range->start, request_.range->stop - 1).c_str());
  curl().multi_add_handle(client_.multi_, handle_);
  client_.open_.insert(this);
}

void Exchange::require_allowed(const std::string& url) {
  origin_ = Origin::of(url);
  const std::string shown = in_quotes(concealed(url));
  if (origin_.scheme != "https" && origin_.scheme != "http") throw Failure{shown + " is not an http or https URL"};
  if (origin_.scheme == "http" && trail_.is_encrypted) {
    throw Failure{formatted("it leads to {}, which is not encrypted", shown)};
  }
  must_be_public_ = trail_.is_public && !client_.is_allowed(origin_);
  if (must_be_public_ && (is_private_host(origin_.host) || client_.private_origins_.contains(origin_))) {
    throw private_refusal(origin_);
  }
}

// A name is judged here, by the very address that is about to be used. Another port than the URL's is a proxy's, which
// may well be private, and which looks names up itself.
int Exchange::open_socket(const curl_sockaddr& address) {
  std::array<char, NI_MAXHOST> host = {};
  std::array<char, NI_MAXSERV> port = {};
  const bool is_named = getnameinfo(&address.addr, address.addrlen, host.data(), host.size(), port.data(), port.size(),
                                    NI_NUMERICHOST | NI_NUMERICSERV) == 0;
  const bool may_connect = attempt([&] {
    if (!is_named || port.data() != origin_.port || !is_private_host(host.data())) return;
    if (must_be_public_) throw private_refusal(origin_);
    client_.private_origins_.insert(origin_);
  });
  return may_connect ? camber::open_socket(address.family, address.socktype, address.protocol) : CURL_SOCKET_BAD;
}

void Exchange::close() {
  if (handle_ == nullptr) return;
  client_.open_.erase(this);
  curl().multi_remove_handle(client_.multi_, handle_);
  curl().easy_cleanup(std::exchange(handle_, nullptr));
}

void Exchange::take_header(std::string_view line) {
  if (reply_.status == 0) extend_trail();
  reply_.take_line(line);
}

// Adds the server that is answering.
void Exchange::extend_trail() {
  const char* address = nullptr;
  long port = 0;
  curl().easy_getinfo(handle_, CURLINFO_PRIMARY_IP, &address);
  curl().easy_getinfo(handle_, CURLINFO_PRIMARY_PORT, &port);
  const bool is_direct = address != nullptr && std::to_string(port) == origin_.port;
  trail_ = {origin_.scheme == "https", trail_.is_public || !is_private_host(is_direct ? address : origin_.host)};
}

void Exchange::take_body(std::span<const std::byte> bytes) {
  if (reply_.status >= 400) throw reply_.failure();
  if (!reply_.has_content()) return;
  if (began_at_home_ && !client_.home_trail_) client_.home_trail_ = trail_;
  if (!std::exchange(is_announced_, true)) request_.on_reply(reply_);
  request_.on_body(bytes);
}

void Exchange::conclude(int result) {
  if (failure_) return end(failure_);
  // Some stores label plain files with an encoding that is none, such as "aws-chunked".
  if (result == CURLE_BAD_CONTENT_ENCODING && !is_announced_ && std::exchange(request_.may_be_compressed, false)) {
    return follow(request_.url);
  }
  if (result != CURLE_OK && reply_.status < 400) {
    const char* cause = error_text_[0] != '\0' ? error_text_.c_str() : curl().easy_strerror(CURLcode(result));
    return end(Failure{printable(cause), std::ranges::count(kTransientResults, result) > 0, reply_.status});
  }
  if (reply_.has_content()) {
    if (!is_announced_) attempt([&] { take_body({}); });
    return end(failure_);
  }
  const char* destination = nullptr;
  curl().easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &destination);
  if (destination == nullptr) return end(reply_.failure());
  if (++redirects_ > kMostRedirects) return end(Failure{"the server redirects without end", false, reply_.status});
  follow(destination);
}

void Exchange::end(std::optional<Failure> failure) {
  close();
  is_over_ = true;
  failure_ = std::move(failure);
}

HttpClient::HttpClient(const std::string& home, NetworkOptions options)
    : options_(std::move(options)), home_(Origin::of(home)), login_(Login::in(home)) {
  if (!home.empty() && home_.host.empty()) reject("{} is not a valid URL", in_quotes(concealed(home)));
  multi_ = curl().multi_init();
  if (multi_ == nullptr) throw std::bad_alloc();
  // Ranges that shared one HTTP/2 connection would share its losses and stalls too.
  curl().multi_setopt(multi_, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
}

HttpClient::~HttpClient() { curl().multi_cleanup(multi_); }

bool HttpClient::is_allowed(const Origin& origin) const {
  return std::ranges::any_of(options_.allowed_hosts, [&](const std::string& host) {
    return in_lower_case(host) == origin.host || in_lower_case(host) == origin.host + ":" + origin.port;
  });
}

void HttpClient::advance() {
  throw_if_cancelled();
  int count = 0;
  if (curl().multi_poll(multi_, nullptr, 0, kCancellationPollMs, nullptr) != CURLM_OK) throw std::bad_alloc();
  const Clock::time_point polled_at = Clock::now();  // time spent in handlers is not the server's silence
  curl().multi_perform(multi_, &count);
  while (const CURLMsg* message = curl().multi_info_read(multi_, &count)) {
    const auto ended = std::ranges::find(open_, message->easy_handle, &Exchange::handle_);
    if (ended != open_.end()) (*ended)->conclude(message->data.result);
  }
  for (Exchange* exchange : std::set(open_)) {
    if (polled_at - exchange->heard_at_ < Seconds(options_.timeout)) continue;
    exchange->end(
        Failure{formatted("the server was silent for {} s", options_.timeout), true, exchange->reply_.status});
  }
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

}  // namespace camber::tank
