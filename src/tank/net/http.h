// GET requests, several at once on the caller's thread, to no host but those that the user named.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "tank/disk.h"
#include "tank/partial_file.h"

namespace camber::tank {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

struct NetworkOptions {
  double timeout = 10;  // seconds of silence after which a request is given up
  int retries = 5;      // in a row, without progress
  int connections = 4;
  std::vector<std::string> allowed_hosts;  // besides the source's own, for redirects and links
  bool offline = false;                    // the source is not touched at all, even if it is a folder
};

struct Reply {
  int status = 0;
  std::map<std::string, std::string> headers;  // by lower-case name

  std::string header(const std::string& name) const;  // empty if absent
};

struct Failure {
  std::string cause;
  bool is_transient = false;
  int status = 0;  // zero if the server never answered
  Seconds retry_after = {};
};

struct Request {
  std::string url;
  std::optional<ByteRange> range;

  // Only a reply of 200 or 206 reaches these. Either may throw a Failure to end the exchange.
  std::function<void(const Reply&)> on_reply;  // before its body
  ByteSink on_body;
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

  void send(const std::string& url);
  void close();
  void take_header(std::string_view line);
  void take_body(std::span<const std::byte> bytes);
  void conclude(int result);
  void end(std::optional<Failure> failure);

  template <class Action>
  bool attempt(const Action& action) noexcept;

  HttpClient& client_;
  Request request_;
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
  // `home` is a URL on the source's own server, or empty if it has none.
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

  struct Origin {
    std::string scheme;
    std::string host;
    std::string port;

    static Origin of(const std::string& url);
    bool operator==(const Origin&) const = default;
  };

  void require_allowed(const std::string& url, const std::string& referrer) const;

  NetworkOptions options_;
  Origin home_;
  void* multi_ = nullptr;
  std::set<Exchange*> open_;
  std::exception_ptr thrown_;
};

}  // namespace camber::tank
