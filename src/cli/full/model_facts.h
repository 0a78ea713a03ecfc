// What a recording says of the model that made it, for the diff's page.
#pragma once

#include "runtime/session.h"
#include "tools/diff/provenance.h"

namespace camber::cli {

diff::Provenance provenance_of(const Path& artifact, const Session& session);

}  // namespace camber::cli
