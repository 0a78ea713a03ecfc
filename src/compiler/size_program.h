// Run-time sizes, as the operations by which the runtime works them out before a step.
#pragma once

#include <map>

#include "compiler/model.h"

namespace camber {

class SizeProgram {
 public:
  // Starts `operations` with the model's free and reported sizes.
  SizeProgram(const Model& model, std::vector<SizeOperation>& operations);

  // The operation that gives a size, which must be one of those or follow from the free ones.
  uint32_t number_of(const ir::Size& size);

 private:
  uint32_t add(SizeOperation::Kind kind, int64_t a, int64_t b);
  uint32_t compute(const ir::Size& size);

  std::vector<SizeOperation>& operations_;
  std::map<Fingerprint, uint32_t> numbers_;
};

}  // namespace camber
