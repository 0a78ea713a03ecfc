#include "tank/net/backoff.h"

#include <cmath>

namespace camber::tank {
namespace {

constexpr Seconds kFirstWait(0.25);
constexpr Seconds kLongestWait(60);
constexpr Seconds kLongestAskedWait(300);  // the window of Hugging Face's rate limits

}  // namespace

Backoff::Backoff(std::string subject, int retries, const Observer& observer)
    : subject_(std::move(subject)), retries_(retries), observer_(observer), jitter_(std::random_device()()) {}

void Backoff::after(const Failure& failure) {
  if (!failure.is_transient || retries_ == 0) give_up(failure.cause);
  if (failures_ == retries_) give_up(formatted("{} (tried {} times)", failure.cause, failures_ + 1));
  if (failure.retry_after > kLongestAskedWait) {
    give_up(formatted("{}, and asks for a wait of {:.0f} s", failure.cause, failure.retry_after.count()));
  }
  // Jitter keeps a fleet that lost its server together from coming back together.
  const Seconds own = kFirstWait * std::exp2(failures_++) * std::uniform_real_distribution(1.0, 1.5)(jitter_);
  const Seconds wait = std::max(std::min(own, kLongestWait), failure.retry_after);
  resume_at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
  observer_.note(formatted("{}: {}; trying again in {:.1f} s", subject_, failure.cause, wait.count()));
}

void Backoff::give_up(std::string_view cause) const {
  throw Unavailable(formatted("cannot fetch {}: {}", subject_, cause));
}

}  // namespace camber::tank
