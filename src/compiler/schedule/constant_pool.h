// One section's worth of constants, in the order of their first use and each distinct one once.
#pragma once

#include <map>

#include "artifact/writer.h"
#include "base/fingerprint.h"

namespace camber::codegen {

class ConstantPool {
 public:
  // The offset at which these bytes will lie.
  uint64_t add(const SharedBytes& bytes);

  const SectionPieces& pieces() const { return pieces_; }
  uint64_t size() const { return size_; }

  // Targets that pack their weights alike have equal pools, and share one section.
  bool operator==(const ConstantPool& other) const { return offsets_ == other.offsets_; }

 private:
  SectionPieces pieces_;
  std::map<Fingerprint, uint64_t> offsets_;
  uint64_t size_ = 0;
};

}  // namespace camber::codegen
