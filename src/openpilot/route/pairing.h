// Chooses the wide picture that goes with each of the road camera's.
#pragma once

#include "openpilot/route/track.h"

namespace camber::replay {

// By the times in the log, as modeld does, where both tracks have them. Otherwise in order.
class Pairing {
 public:
  // Drops pictures until each track's next one makes a pair. False if a video ends first.
  bool advance(Track& main, Track& wide);

  // After that, reads both videos to their ends. The last few pictures wait, since their partners may start the next.
  static void finish(Track& main, Track& wide);

  void reset() { last_wide_.reset(); }

  // How many pairs since the last call were not taken at one moment.
  int64_t take_skewed() { return std::exchange(skewed_, 0); }

 private:
  std::optional<int64_t> last_wide_;
  int64_t skewed_ = 0;
};

}  // namespace camber::replay
