#include "compiler/backends/cpu/walk.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kAlignedFloats = abi::kAlignment / sizeof(float);

int64_t window_floats(const Graph& graph, const Region& region, size_t member) {
  int64_t rows = 0;
  for (const std::vector<Step>* steps : {&region.steps, &region.openings}) {
    for (const Step& step : *steps) rows = std::max(rows, step[member].end - step[member].held);
  }
  const Node& node = graph[region.members[member]];
  return static_cast<int64_t>(divide_up(byte_size(node.dtype, {rows, row_size(node)}), sizeof(float)));
}

size_t last_reader(const Graph& graph, const Region& region, size_t member) {
  size_t reader = region.members.size() - 1;
  while (std::ranges::count(ir::sources_of(graph[region.members[reader]]), region.members[member]) == 0) --reader;
  return reader;
}

// The offset of each window, then the end of them all. Those that keep no rows take turns in the same memory.
std::vector<int64_t> place_windows(const Graph& graph, const Region& region, int64_t start) {
  struct Slot {
    int64_t floats = 0;
    size_t busy_until = 0;  // this member has run
    std::vector<size_t> tenants;
  };
  const size_t members = region.members.size();
  std::vector<Slot> slots;
  for (size_t member = 0; member + 1 < members; ++member) {
    const bool keeps = keeps_rows(region, member);
    auto slot = std::ranges::find_if(slots, [&](const Slot& other) { return !keeps && other.busy_until < member; });
    if (slot == slots.end()) slot = slots.emplace(slot);
    slot->floats = std::max(slot->floats, window_floats(graph, region, member));
    slot->busy_until = keeps ? members : last_reader(graph, region, member);
    slot->tenants.push_back(member);
  }
  std::vector<int64_t> offsets(members, round_up(start, kAlignedFloats));
  for (const Slot& slot : slots) {
    for (const size_t member : slot.tenants) offsets[member] = offsets.back();
    offsets.back() += round_up(slot.floats, kAlignedFloats);
  }
  return offsets;
}

void write_table(std::string_view name, const std::vector<Step>& steps, SourceWriter& out) {
  const auto spell = [](const Rows& rows) { return formatted("{{{}, {}, {}}}", rows.held, rows.first, rows.end); };
  const auto body = [&] {
    for (const Step& step : steps) out.line("{{{}}},", joined(step, ", ", spell));
  };
  out.block(formatted("static constexpr Rows {}[][{}] =", name, steps.front().size()), body, ";");
}

}  // namespace

Bands bands_of(const Region& region, size_t member) {
  std::vector<int64_t> counts;
  for (const std::vector<Step>* steps : {&region.steps, &region.openings}) {
    for (const Step& step : *steps) {
      if (step[member].count() > 0) counts.push_back(step[member].count());
    }
  }
  ensure(!counts.empty(), "every member of a region computes something");
  std::ranges::sort(counts);
  return {counts.front(), counts[(counts.size() - 1) / 2], counts.back()};
}

int64_t write_walk(const Graph& graph, const Region& region, const std::vector<std::string>& calls,
                   int64_t scratch_floats, SourceWriter& out) {
  const std::vector<int64_t> offsets = place_windows(graph, region, scratch_floats);
  write_table("kSteps", region.steps, out);
  write_table("kOpenings", region.openings, out);
  const auto write_step = [&] {
    for (size_t member = 0; member < calls.size(); ++member) {
      const Node& node = graph[region.members[member]];
      if (member + 1 < calls.size()) {
        out.line("auto* window{0} = slide<{1}>(({2}*)((f32*)scratch + {3}), before[{0}], now[{0}]);", member,
                 row_size(node), element_type(node.dtype), offsets[member]);
      }
      out.line("if (now[{0}].first < now[{0}].end) {1}, now[{0}].first, now[{0}].end, (f32*)scratch, arguments->host);",
               member, calls[member]);
    }
  };
  out.line("const Rows*& last = *(const Rows**)((f32*)scratch + {});", offsets.back());
  out.line("constexpr long kStepsPerTask = {};", std::ssize(region.steps) / region.tasks);
  out.block("walk<kStepsPerTask>(kSteps, kOpenings, task, arguments->follows, last, [&](auto before, auto now)",
            write_step, ");");
  return offsets.back() + kAlignedFloats;
}

}  // namespace camber::codegen
