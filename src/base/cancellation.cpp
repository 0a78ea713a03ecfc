#include "base/cancellation.h"

#include <utility>

namespace camber {
namespace {

thread_local std::stop_token current_token;

}  // namespace

CancellationScope::CancellationScope(std::stop_token token) : outer_(std::exchange(current_token, std::move(token))) {}

CancellationScope::~CancellationScope() { current_token = std::move(outer_); }

std::stop_token CancellationScope::token() { return current_token; }

void throw_if_cancelled() {
  if (current_token.stop_requested()) throw Cancelled();
}

}  // namespace camber
