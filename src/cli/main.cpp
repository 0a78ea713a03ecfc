#include <csignal>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"

namespace camber::cli {
namespace {

ExitStatus status_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::BadInput:
    case ErrorKind::NonFinite: return ExitStatus::BadInput;
    case ErrorKind::Environment:
    case ErrorKind::Device:
    case ErrorKind::Deadline: return ExitStatus::Environment;
    case ErrorKind::Internal: break;
  }
  return ExitStatus::Internal;
}

ExitStatus report(ExitStatus status, std::string_view message) {
  write_to_stderr(formatted("camber: {}: {}\n", status == ExitStatus::Internal ? "internal error" : "error", message));
  return status;
}

ExitStatus run_and_report(int count, const char* const* words) {
  try {
    const ExitStatus status = run_command_line(kCommands, count, words);
    finish_stdout();
    return status;
  } catch (const Error& error) {
    return report(status_for(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return report(ExitStatus::Environment, "out of memory");
  } catch (const std::system_error& error) {
    return report(ExitStatus::Environment, printable(error.what()));
  } catch (const std::exception& error) {
    return report(ExitStatus::Internal, printable(error.what()));
  }
}

}  // namespace
}  // namespace camber::cli

int main(int count, char** words) {
  // A closed pipe or a file-size limit then fails the write instead of killing the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Children could not be waited for if the parent had left this one ignored.
  std::signal(SIGCHLD, SIG_DFL);
  return static_cast<int>(camber::cli::run_and_report(count, words));
}
