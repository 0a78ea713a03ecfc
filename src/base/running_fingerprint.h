// The fingerprint of bytes that come in pieces.
#pragma once

#include <memory>

#include "base/fingerprint.h"

namespace camber {

class RunningFingerprint {
 public:
  RunningFingerprint();
  RunningFingerprint(const RunningFingerprint&) = delete;
  RunningFingerprint& operator=(const RunningFingerprint&) = delete;
  ~RunningFingerprint();

  void add(std::span<const std::byte> bytes);
  Fingerprint result() const;  // equals Fingerprint::of() on the pieces end to end

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace camber
