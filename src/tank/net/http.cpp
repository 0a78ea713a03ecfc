#include "tank/net/http.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/version.h"
#include "tank/net/curl.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

constexpr int kMostRedirects = 8;
constexpr int kLongestWaitMs = 100;
constexpr long kReceiveBufferBytes = 128 << 10;

constexpr std::array kTransientStatuses = {408, 429, 500, 502, 503, 504};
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

std::string in_lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool has_content(const Reply& reply) { return reply.status == 200 || reply.status == 206; }

Failure failure_of(const Reply& reply) {
  return {formatted("the server answered with status {}", reply.status),
          std::ranges::count(kTransientStatuses, reply.status) > 0, reply.status,
          Seconds(leading_number(reply.header("retry-after")))};
}

// libcurl leaves these to its program.
const char* chosen_certificates() {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* file = std::getenv(variable); file != nullptr && *file != '\0') return file;
  }
  return nullptr;
}

}  // namespace

std::string Reply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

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
  if (!attempt([&] { send(request_.url); })) end(failure_);
}

Exchange::~Exchange() { close(); }

void Exchange::send(const std::string& url) {
  client_.require_allowed(url, request_.url);
  close();
  request_.url = url;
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
  const auto set = [&](CURLoption option, auto value) { curl().easy_setopt(handle_, option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_USERAGENT, formatted("camber/{}", version()).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  if (const char* file = chosen_certificates()) set(CURLOPT_CAINFO, file);
  if (request_.range) set(CURLOPT_RANGE, formatted("{}-{}", request_.range->start, request_.range->stop - 1).c_str());
  curl().multi_add_handle(client_.multi_, handle_);
  client_.open_.insert(this);
}

void Exchange::close() {
  if (handle_ == nullptr) return;
  client_.open_.erase(this);
  curl().multi_remove_handle(client_.multi_, handle_);
  curl().easy_cleanup(std::exchange(handle_, nullptr));
}

void Exchange::take_header(std::string_view line) {
  const size_t colon = line.find(':');
  if (line.starts_with("HTTP/")) {
    reply_ = {leading_number(line.substr(line.find(' ') + 1))};
  } else if (colon != std::string_view::npos) {
    reply_.headers[in_lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
}

void Exchange::take_body(std::span<const std::byte> bytes) {
  if (reply_.status >= 400) throw failure_of(reply_);
  if (!has_content(reply_)) return;
  if (!std::exchange(is_announced_, true)) request_.on_reply(reply_);
  request_.on_body(bytes);
}

void Exchange::conclude(int result) {
  if (failure_) return end(failure_);
  if (result != CURLE_OK && reply_.status < 400) {
    const char* cause = error_text_[0] != '\0' ? error_text_.c_str() : curl().easy_strerror(CURLcode(result));
    return end(Failure{printable(cause), std::ranges::count(kTransientResults, result) > 0, reply_.status});
  }
  if (has_content(reply_)) {
    if (!is_announced_) attempt([&] { take_body({}); });
    return end(failure_);
  }
  const char* destination = nullptr;
  curl().easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &destination);
  if (destination == nullptr) return end(failure_of(reply_));
  if (++redirects_ > kMostRedirects) return end(Failure{"the server redirects without end", false, reply_.status});
  if (!attempt([&] { send(destination); })) end(failure_);
}

void Exchange::end(std::optional<Failure> failure) {
  close();
  is_over_ = true;
  failure_ = std::move(failure);
}

// By libcurl's own parser, so that the host that is judged is the one that it would contact.
HttpClient::Origin HttpClient::Origin::of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(Curl::url_cleanup)> parsed(curl().url(), curl().url_cleanup);
  if (!parsed || curl().url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl().url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(Curl::free)> owned(text, curl().free);
    return in_lower_case(text == nullptr ? "" : text);
  };
  return {part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT)};
}

HttpClient::HttpClient(const std::string& home, NetworkOptions options)
    : options_(std::move(options)), home_(Origin::of(home)) {
  if (!home.empty() && home_.host.empty()) reject("{} is not a valid URL", in_quotes(without_credentials(home)));
  multi_ = curl().multi_init();
  if (multi_ == nullptr) throw std::bad_alloc();
  // Ranges that shared one HTTP/2 connection would share its losses and stalls too.
  curl().multi_setopt(multi_, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
}

HttpClient::~HttpClient() { curl().multi_cleanup(multi_); }

void HttpClient::require_allowed(const std::string& url, const std::string& referrer) const {
  const Origin origin = Origin::of(url);
  const std::string shown = in_quotes(without_credentials(url));
  if (origin.scheme != "https" && origin.scheme != "http") throw Failure{shown + " is not an http or https URL"};
  if (origin.scheme == "http" && Origin::of(referrer).scheme == "https") {
    throw Failure{formatted("it leads to {}, which is not encrypted", shown)};
  }
  const std::string host_and_port = origin.host + ":" + origin.port;
  const auto names_it = [&](const std::string& host) {
    return in_lower_case(host) == origin.host || in_lower_case(host) == host_and_port;
  };
  const bool is_home = origin == home_ || (home_.port == "80" && origin == Origin{"https", home_.host, "443"});
  // A catalogue on this machine is the user's own word, and one on a server speaks for that host. Neither speaks for
  // where a redirect goes.
  const bool is_linked = origin == Origin::of(referrer) && (home_.host.empty() || origin.host == home_.host);
  if (is_home || is_linked || std::ranges::any_of(options_.allowed_hosts, names_it)) return;
  throw Failure{formatted("it leads to {}, on another server; to go there, add --allow-host {}", shown,
                          printable(origin.host == home_.host ? host_and_port : origin.host))};
}

void HttpClient::advance() {
  int count = 0;
  if (curl().multi_poll(multi_, nullptr, 0, kLongestWaitMs, nullptr) != CURLM_OK) throw std::bad_alloc();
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
