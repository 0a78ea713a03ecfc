// GET requests, several at once on the caller's thread. They follow redirects, but never to less safety.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "tank/disk.h"
#include "tank/net/origin.h"
#include "tank/net/reply.h"
#include "tank/partial_file.h"

struct curl_sockaddr;  // NOLINT(readability-identifier-naming): libcurl's

namespace camber::tank {

using Clock = std::chrono::steady_clock;

struct NetworkOptions {
  double timeout = 10;  // seconds of silence after which a request is given up
  int retries = 5;      // in a row, without progress
  int connections = 4;
  std::vector<std::string> allowed_hosts;  // private ones, to which even a public server may lead
  bool offline = false;                    // the source is not touched at all, even if it is a folder
};

struct Request {
  std::string url;
  std::optional<ByteRange> range;

  // Only a reply of 200 or 206 reaches these. Either may throw a Failure to end the exchange.
  std::function<void(const Reply&)> on_reply;  // before its body
  ByteSink on_body;

  bool may_be_compressed = false;  // on its way only: the body arrives unpacked
};

class HttpClient;

// A request under way. Destroying it abandons the request.
class Exchange {
 public:
  Exchange(HttpClient& client, Request request);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  bool is_over() const { return is_over_; }
  const std::optional<Failure>& failure() const { return failure_; }

 private:
  friend class HttpClient;

  void follow(const std::string& url);
  void send(const std::string& url);
  void require_allowed(const std::string& url);
  int open_socket(const curl_sockaddr& address);
  void close();
  void take_header(std::string_view line);
  void extend_trail();
  void take_body(std::span<const std::byte> bytes);
  void conclude(int result);
  void end(std::optional<Failure> failure);

  template <class Action>
  bool attempt(const Action& action) noexcept;

  HttpClient& client_;
  Request request_;
  Origin origin_;  // of the present URL
  std::optional<Login> login_;
  Trail trail_;
  bool began_at_home_ = false;
  bool must_be_public_ = false;
  void* handle_ = nullptr;
  std::string error_text_;
  Reply reply_;
  int redirects_ = 0;
  bool is_announced_ = false;
  bool is_over_ = false;
  Clock::time_point heard_at_;
  std::optional<Failure> failure_;
};

class HttpClient {
 public:
  // `home` is a URL on the source's own server, or empty if it has none. A request elsewhere is a link from it.
  HttpClient(const std::string& home, NetworkOptions options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  const NetworkOptions& options() const { return options_; }

  // Waits a fraction of a second at most, and moves every exchange on. What a handler threw, other than a Failure, is
  // thrown from here.
  void advance();

 private:
  friend class Exchange;

  bool is_allowed(const Origin& origin) const;

  NetworkOptions options_;
  Origin home_;
  std::optional<Login> login_;
  std::optional<Trail> home_trail_;   // to the first document from there, which is the one with the links
  std::set<Origin> private_origins_;  // whose connections libcurl may use again without opening a socket
  void* multi_ = nullptr;
  std::set<Exchange*> open_;
  std::exception_ptr thrown_;
};

}  // namespace camber::tank
