#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/os/descriptor.h"

namespace camber::cli {
namespace {

using namespace std::chrono_literals;

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

// A line that wrapped could not be redrawn.
size_t terminal_width() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar_of(int64_t done, int64_t total) {
  constexpr int64_t kWidth = 30;
  const int64_t filled = std::clamp<int64_t>(done * kWidth / total, 0, kWidth);
  return " [" + std::string(filled, '#') + std::string(kWidth - filled, '.') + "]";
}

bool reader_has_gone = false;

void handle_failed_write() {
  if (errno != EPIPE) fail(ErrorKind::Environment, "cannot write to standard output: {}", errno_text());
  reader_has_gone = true;
}

// Whatever is written next replaces a bar.
bool bar_is_showing = false;

void erase_bar() {
  if (std::exchange(bar_is_showing, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace

void write_to_stdout(std::string_view text) {
  erase_bar();
  if (!reader_has_gone && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) handle_failed_write();
}

bool stdout_is_unread() { return reader_has_gone; }

void write_to_stderr(std::string_view text) {
  erase_bar();
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += alignment[column] == '<' ? formatted("  {:<{}}", row[column], widths[column])
                                       : formatted("  {:>{}}", row[column], widths[column]);
    }
    print_line("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void note(const std::string& text) { write_to_stderr("camber: note: " + text + "\n"); }

void finish_stdout() {
  if (!reader_has_gone && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) handle_failed_write();
}

ProgressBar::ProgressBar(std::chrono::milliseconds quiet_for)
    : on_terminal_(stderr_is_terminal()), quiet_until_(Clock::now() + quiet_for) {}

ProgressBar::~ProgressBar() { erase_bar(); }

void ProgressBar::update(std::string_view stage, int64_t done, int64_t total) {
  const Clock::time_point now = Clock::now();
  const bool ends_stage = total > 0 && done >= total;
  const bool is_news = stage != stage_ || (ends_stage && !stage_ended_);
  if (now < quiet_until_ || (!is_news && now - shown_at_ < (on_terminal_ ? 100ms : 5000ms))) return;
  shown_at_ = now;
  stage_ = stage;
  stage_ended_ = ends_stage;

  const std::string count = total > 0 ? formatted(" {}/{}", done, total) : done > 0 ? formatted(" {}", done) : "";
  if (on_terminal_) {
    write_to_stderr((stage_ + (total > 0 ? bar_of(done, total) : "") + count).substr(0, terminal_width() - 1));
    bar_is_showing = true;
  } else {
    write_to_stderr(stage_ + count + "\n");
  }
}

}  // namespace camber::cli
