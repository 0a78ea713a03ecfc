// Starting, parking and waking the runtime's own threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

namespace camber {

// The thread inherits the caller's CPU mask and scheduling policy, and takes none of the application's signals.
std::thread start_worker(std::function<void()> body);

// Blocks while `word` holds `value`. On Linux, unlike std::atomic::wait, it neither spins nor yields first.
void sleep_while(const std::atomic<uint32_t>& word, uint32_t value);
void wake_sleeper(std::atomic<uint32_t>& word);

}  // namespace camber
