// Results go to stdout; notes, errors and progress go to stderr.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace camber::cli {

// Once the reader of a pipe has gone, as `head` does, text is discarded and the command ends with its own status.
void write_to_stdout(std::string_view text);
bool stdout_is_unread();

void write_to_stderr(std::string_view text);

template <class... Args>
void print_line(fmt::format_string<Args...> pattern, Args&&... arguments) {
  write_to_stdout(formatted(pattern, std::forward<Args>(arguments)...) + "\n");
}

// Prints aligned columns. `alignment` has a '<' or a '>' for each.
void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows);

// Something that the user should know but need not act on.
void note(const std::string& text);

// Fails if any result could not be written.
void finish_stdout();

// On a terminal, a bar that is redrawn in place and erased at the end. Elsewhere, a few plain lines for each stage.
class ProgressBar {
 public:
  // Work that ends within `quiet_for` shows nothing.
  explicit ProgressBar(std::chrono::milliseconds quiet_for = {});
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // A `total` of zero is unknown.
  void update(std::string_view stage, int64_t done, int64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  Clock::time_point quiet_until_;
  Clock::time_point shown_at_;
  std::string stage_;
  bool stage_ended_ = false;
};

}  // namespace camber::cli
