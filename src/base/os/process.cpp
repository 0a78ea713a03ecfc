#include "base/os/process.h"

#ifdef __APPLE__
#include <crt_externs.h>
#endif
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "base/cancellation.h"
#include "base/os/channels.h"
#include "base/os/descriptor.h"
#include "base/os/file_system.h"

namespace camber {
namespace {

bool is_program(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

char** environment() {
#ifdef __APPLE__
  return *_NSGetEnviron();  // a shared library there has no `environ`
#else
  return environ;
#endif
}

// Several children may read one file at once. None for a pipe.
Descriptor own_view_of(const Descriptor& input) {
  struct stat status = {};
  if (fstat(input.number(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Descriptor view = reopened(input);
  if (!view) fail(ErrorKind::Environment, "cannot open a file again for another program: {}", errno_text());
  return view;
}

pid_t spawn(const std::vector<std::string>& command, const Descriptor& input, const Descriptor& output,
            const Descriptor& errors, const Descriptor& side_output = {}) {
  ensure(!command.empty(), "a command names its program");
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input) posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.number(), STDERR_FILENO);
  if (side_output) posix_spawn_file_actions_adddup2(&actions, side_output.number(), STDERR_FILENO + 1);
  if (!input) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // A child would otherwise inherit the signals that this thread blocks, and an ignored SIGPIPE.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const std::unique_lock lock = hold_new_channels();
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environment());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorKind::Environment, "cannot start {}: {}", in_quotes(command[0]), errno_text(error));
  return child;
}

ProcessResult wait_for(pid_t child, const std::string& program) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail(ErrorKind::Environment, "cannot wait for {}: {}", in_quotes(program), errno_text());
  }
  return {WIFEXITED(status) && WEXITSTATUS(status) == 0,
          WIFSIGNALED(status) ? formatted("ended by signal {}\n", WTERMSIG(status)) : "",
          WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
}

// A socket moves video for a quarter less of the kernel's time than a pipe, which takes a page at a time.
Pipe make_wide_pipe() {
  std::array<int, 2> ends = {};
  if (!open_socket_pair(ends)) return make_pipe();
  const int bytes = 4 << 20;  // or as much as the system allows
  setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends = {};
  if (!open_pipe(ends)) fail(ErrorKind::Environment, "cannot make a pipe: {}", errno_text());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string read_to_end(const Descriptor& source) {
  std::string text;
  std::array<char, 4096> block = {};
  for (pollfd readable = {source.number(), POLLIN};;) {
    throw_if_cancelled();
    const int ready = source ? poll(&readable, 1, kCancellationPollMs) : 1;
    if (ready == 0 || (ready < 0 && errno == EINTR)) continue;
    const ssize_t count = read(source.number(), block.data(), block.size());
    if (count > 0) {
      text.append(block.data(), static_cast<size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return text;
    }
  }
}

std::optional<Path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? std::optional<Path>(name) : std::nullopt;
  const char* configured = std::getenv("PATH");
  const std::string_view folders = configured != nullptr ? configured : "/usr/bin:/bin";
  for (size_t start = 0; start < folders.size();) {
    const size_t stop = std::min(folders.find(':', start), folders.size());
    Path candidate = Path(folders.substr(start, stop - start)) / name;
    if (stop > start && is_program(candidate)) return candidate;
    start = stop + 1;
  }
  return std::nullopt;
}

ProcessResult run_process(const std::vector<std::string>& command) {
  Pipe pipe = make_pipe();
  const pid_t child = spawn(command, {}, pipe.writing, pipe.writing);
  pipe.writing = {};
  std::string output;
  try {
    output = read_to_end(pipe.reading);
  } catch (const Cancelled&) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    throw;
  }
  ProcessResult result = wait_for(child, command[0]);
  result.output.insert(0, output);
  return result;
}

// Errors go to a file, since a second pipe could fill while only the first is being read.
StreamingProcess::StreamingProcess(const std::vector<std::string>& command, const Descriptor& input,
                                   const Descriptor& side_output)
    : program_(command.at(0)), errors_(anonymous_file("stderr")) {
  if (!errors_) fail(ErrorKind::Environment, "cannot make a temporary file: {}", errno_text());
  Pipe pipe = make_wide_pipe();
  const Descriptor view = own_view_of(input);
  id_ = spawn(command, view ? view : input, pipe.writing, errors_, side_output);
  output_ = std::move(pipe.reading);
}

StreamingProcess::~StreamingProcess() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

// The child shares this descriptor's offset, so the file is opened anew.
std::string StreamingProcess::errors_so_far() const { return read_to_end(reopened(errors_)); }

ProcessResult StreamingProcess::finish() {
  ensure(id_ != 0, "a process is finished once");
  output_ = {};  // or a child that had more to write would never end
  ProcessResult result = wait_for(std::exchange(id_, 0), program_);
  lseek(errors_.number(), 0, SEEK_SET);
  result.output.insert(0, read_to_end(errors_));
  return result;
}

}  // namespace camber
