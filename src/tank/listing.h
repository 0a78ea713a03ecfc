// What a model selector shows. Nothing is hashed, so a listing is quick; a pull or `verify` finds damage.
#pragma once

#include "tank/layout.h"

namespace camber::tank {

enum class State : uint8_t {
  Absent,
  Partial,  // a pull began, and some of it is here
  Ready,
  Outdated,  // an update would replace the cache's copy: this is that copy, or what would replace it
};

std::string_view name_of(State state);

struct Row : ListedOffer {
  std::string layout;
  std::string source;
  State state = State::Absent;
  bool is_pinned = false;
  std::optional<Path> path;             // of the cache's copy, even an outdated one
  std::optional<std::string> previous;  // the version that a rollback would return to
};

// The source's offers, with what the cache has of each for `machine`.
std::vector<Row> list_source(const Cache& cache, Layout& layout, Source& source, const std::string& layout_name,
                             const std::string& machine);

std::vector<Row> list_cache(const Cache& cache);

}  // namespace camber::tank
