// The frames in which two recordings' paths differ most, as pictures for the diff's page.
#pragma once

#include "tools/diff/page.h"
#include "tools/overlay/recorded_drive.h"

namespace camber::diff {

// The largest differences sideways come first, and then those in the distance that is travelled.
std::vector<Still> stills_of(RecordedDrive& drive, const std::function<void(int64_t done, int64_t total)>& progress);

}  // namespace camber::diff
