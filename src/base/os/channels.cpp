#include "base/os/channels.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/os/form.h"

namespace camber {

#ifdef CAMBER_LINUX_FORM

bool open_pipe(std::array<int, 2>& ends) { return pipe2(ends.data(), O_CLOEXEC) == 0; }

bool open_socket_pair(std::array<int, 2>& ends) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
}

int open_socket(int family, int type, int protocol) { return socket(family, type | SOCK_CLOEXEC, protocol); }

std::unique_lock<std::mutex> hold_new_channels() { return {}; }

#else

bool open_pipe(std::array<int, 2>& ends) {
  const std::unique_lock lock = hold_new_channels();
  if (pipe(ends.data()) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

bool open_socket_pair(std::array<int, 2>& ends) {
  const std::unique_lock lock = hold_new_channels();
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

int open_socket(int family, int type, int protocol) {
  const std::unique_lock lock = hold_new_channels();
  const int opened = socket(family, type, protocol);
  if (opened >= 0) fcntl(opened, F_SETFD, FD_CLOEXEC);
  return opened;
}

std::unique_lock<std::mutex> hold_new_channels() {
  static auto& mutex = *new std::mutex;  // other threads may outlive main()
  return std::unique_lock(mutex);
}

#endif

}  // namespace camber
