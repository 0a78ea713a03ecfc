// The names of code that no file holds, for perf and the profilers that read its map, /tmp/perf-PID.map.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace camber {

struct NamedCode {
  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
};

// Does nothing unless CAMBER_PERF_MAP is 1, since the file has to outlive the process.
void add_to_perf_map(std::span<const NamedCode> functions);

}  // namespace camber
