// Child processes, started from an argument vector and never through a shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace camber {

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

Pipe make_pipe();

// Until the other end is closed, or reading fails.
std::string read_to_end(const Descriptor& source);

// An executable on PATH, or `name` itself if it holds a slash.
std::optional<Path> find_program(const std::string& name);

struct ProcessResult {
  bool succeeded = false;
  std::string output;  // stdout and stderr together, and the signal if one ended it
  int status = 0;      // as a shell gives it: 128 more than such a signal's number
};

// Runs `command` to its end with no standard input; a cancellation kills it. Safe to call from several threads.
ProcessResult run_process(const std::vector<std::string>& command);

// A child whose standard output is read as it comes. It is killed if it still runs at destruction.
class StreamingProcess {
 public:
  // A `side_output` becomes the child's descriptor 3.
  StreamingProcess(const std::vector<std::string>& command, const Descriptor& input,
                   const Descriptor& side_output = {});
  StreamingProcess(const StreamingProcess&) = delete;
  StreamingProcess& operator=(const StreamingProcess&) = delete;
  ~StreamingProcess();

  const Descriptor& output() const { return output_; }

  std::string errors_so_far() const;

  // Call it once, after the output has ended. The result holds what the child wrote to stderr.
  ProcessResult finish();

 private:
  std::string program_;
  Descriptor output_;
  Descriptor errors_;
  int id_ = 0;
};

}  // namespace camber
