// The file that `replay` writes: one row for each step, held on disk rather than in memory.
#pragma once

#include <memory>

#include "base/files.h"
#include "openpilot/step/result.h"
#include "tools/diff/provenance.h"

namespace camber::cli {

class Recording {
 public:
  virtual ~Recording() = default;

  // Every result has the same fields.
  virtual void add(const openpilot::Result& result) = 0;

  // What made the rows. Only an .npz file has a place for it.
  virtual void describe(const diff::Provenance& /*provenance*/) {}

  // Until then, an earlier file stays as it was.
  virtual void commit() = 0;
};

// The format follows from the extension: .npz or .jsonl.
std::unique_ptr<Recording> start_recording(const Path& path);

}  // namespace camber::cli
