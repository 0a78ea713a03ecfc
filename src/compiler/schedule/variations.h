// The other ways to run a launch, one field of its schedule at a time. None changes where a value lives.
#pragma once

#include <array>

#include "compiler/schedule/schedule.h"

namespace camber::codegen {

enum class Field : uint8_t { Block, MicroKernel, Tile, Unroll, Prefetch };

// A choice for one of these sets the later ones back to what suits it.
inline constexpr std::array kFields = {Field::Block, Field::MicroKernel, Field::Tile, Field::Unroll, Field::Prefetch};

// Likeliest first, and none equal to `launch`. A variation changes every node of the launch that it can.
std::vector<ScheduledLaunch> variations(const Schedule& schedule, const ScheduledLaunch& launch, Field field);

}  // namespace camber::codegen
