// `tank push --meta-from`.
#pragma once

#include "tank/tree/push.h"

namespace camber {

// Adds what a catalogue of sunnypilot's says of a bundle, where the user has not said otherwise. Without a
// `bundle_name`, the bundle is named by the last part of the entry's name.
void copy_bundle(const std::string& catalogue_location, const std::optional<std::string>& bundle_name,
                 tank::Upload& upload, const Observer& observer);

}  // namespace camber
