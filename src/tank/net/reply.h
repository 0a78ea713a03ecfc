// What a server answered, and what that means for the next try.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

namespace camber::tank {

using Seconds = std::chrono::duration<double>;

struct Failure {
  std::string cause;
  bool is_transient = false;
  int status = 0;  // zero if the server never answered
  Seconds retry_after = {};
};

struct Reply {
  int status = 0;
  std::map<std::string, std::string> headers;  // by lower-case name

  // A status line starts the reply again, as after "100 Continue".
  void take_line(std::string_view line);

  std::string header(const std::string& name) const;  // empty if absent
  bool has_content() const { return status == 200 || status == 206; }
  Failure failure() const;  // for one without content
};

}  // namespace camber::tank
