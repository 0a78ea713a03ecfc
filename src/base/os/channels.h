// Pipes and sockets that no child process inherits. A failure is reported as the system's own call reports it.
#pragma once

#include <array>
#include <mutex>

namespace camber {

[[nodiscard]] bool open_pipe(std::array<int, 2>& ends);
[[nodiscard]] bool open_socket_pair(std::array<int, 2>& ends);
int open_socket(int family, int type, int protocol);

// For starting a child. Without Linux's flags, a channel can be inherited for a moment after it is opened.
std::unique_lock<std::mutex> hold_new_channels();

}  // namespace camber
