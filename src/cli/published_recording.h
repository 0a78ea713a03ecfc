// A route as one side of a diff: a recording of what the car's own model published in its logs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"

namespace camber::cli {

struct PublishedRecording {
  TemporaryFolder folder;
  Path path = folder.path() / "what the car published.npz";
  std::vector<Path> logs;
  std::vector<std::string> unpublished;  // outputs that it holds only for the shape's sake
  std::vector<std::string> notes;
};

// Null if `route` is none. It has the heads that `replayed` has too. A value that the car does not publish is copied
// from there, so that it never differs.
std::unique_ptr<PublishedRecording> record_published(const Path& route, const Path& replayed);

}  // namespace camber::cli
