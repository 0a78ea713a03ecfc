#include "compiler/schedule/rounds.h"

#include <algorithm>

#include "artifact/kernel_abi.h"

namespace camber::codegen {
namespace {

using namespace ir;
using NodeSpan = std::span<const BandedNode* const>;

// The rows that the nodes after this one read in a round, for which `now` is filled in.
Rows rows_wanted(NodeSpan nodes, size_t number, const Round& now) {
  const RowLayout& layout = nodes[number]->rows;
  Rows wanted{.first = layout.count};
  for (size_t user = number + 1; user < nodes.size(); ++user) {
    const auto elements =
        now[user].count() > 0 ? nodes[user]->reads(nodes[number]->scheduled->id, now[user]) : std::nullopt;
    if (!elements) continue;
    wanted.first = std::min(wanted.first, std::max<int64_t>(elements->min, 0) / layout.size);
    wanted.end = std::max(wanted.end, std::min(elements->max / layout.size + 1, layout.count));
  }
  return wanted;
}

Rows rows_to_compute(const RowLayout& layout, const Rows& wanted, const Rows& before) {
  if (wanted.first >= wanted.end) return {before.held, before.end, before.end};
  const bool overlaps = before.held <= wanted.first && wanted.first < before.end;
  if (overlaps && wanted.end <= before.end) return {wanted.first, before.end, before.end};

  const int64_t first = layout.cut_below(overlaps ? before.end : wanted.first);
  return {std::min(wanted.first, first), first, layout.cut_above(std::max(wanted.end, first + layout.fewest))};
}

// A round that starts from nothing, and leaves at least the rows that `usual` does.
Round afresh(NodeSpan nodes, const Round& usual) {
  Round now(nodes.size());
  now.back() = usual.back();
  for (size_t number = nodes.size() - 1; number-- > 0;) {
    Rows wanted = rows_wanted(nodes, number, now);
    if (usual[number].held < usual[number].end) {
      wanted.first = std::min(wanted.first, usual[number].held);
      wanted.end = std::max(wanted.end, usual[number].end);
    }
    now[number] = rows_to_compute(nodes[number]->rows, wanted, {});
  }
  return now;
}

int64_t most_rows_held(const FusionGroup& group, size_t number) {
  int64_t rows = 0;
  for (const std::vector<Round>* rounds : {&group.rounds, &group.openings}) {
    for (const Round& round : *rounds) rows = std::max(rows, round[number].end - round[number].held);
  }
  return rows;
}

size_t last_reader(const Graph& graph, NodeSpan nodes, size_t number) {
  size_t reader = nodes.size() - 1;
  while (std::ranges::count(sources_of(graph, graph[nodes[reader]->scheduled->id]), nodes[number]->scheduled->id) == 0)
    --reader;
  return reader;
}

}  // namespace

FusionGroup plan_rounds(NodeSpan nodes, int64_t tasks, int64_t rounds_per_task) {
  FusionGroup group{.bands = tasks * rounds_per_task};
  const RowLayout& last = nodes.back()->rows;
  const auto cut = [&](int64_t band) { return last.cut_below(last.count * band / group.bands); };
  for (int64_t band = 0; band < group.bands; ++band) {
    const bool opens_task = band % rounds_per_task == 0;
    Round now(nodes.size());
    now.back() = {0, cut(band), cut(band + 1)};
    for (size_t number = nodes.size() - 1; number-- > 0;) {
      const Rows before = band == 0 ? Rows() : group.rounds.back()[number];
      const Rows wanted = rows_wanted(nodes, number, now);
      // An opening computes all that is held, so a task begins with nothing that is idle.
      if (wanted.first < wanted.end || !opens_task) now[number] = rows_to_compute(nodes[number]->rows, wanted, before);
    }
    if (opens_task) group.openings.push_back(afresh(nodes, now));
    group.rounds.push_back(std::move(now));
  }
  return group;
}

void place_line_buffers(const Graph& graph, NodeSpan nodes, FusionGroup& group) {
  struct Slot {
    int64_t bytes = 0;
    size_t busy_until = 0;  // this node has run
    std::vector<size_t> tenants;
  };
  for (const BandedNode* node : nodes) group.nodes.push_back(*node->scheduled);
  std::vector<Slot> slots;
  for (size_t number = 0; number + 1 < nodes.size(); ++number) {
    const auto keeps_rows = [&](const Round& round) { return round[number].held < round[number].first; };
    const bool keeps = std::ranges::any_of(group.rounds, keeps_rows);
    const Shape buffer = {most_rows_held(group, number), nodes[number]->rows.size};
    const auto bytes = static_cast<int64_t>(byte_size(graph[group.nodes[number].id].dtype, buffer));
    auto slot = std::ranges::find_if(slots, [&](const Slot& other) { return !keeps && other.busy_until < number; });
    if (slot == slots.end()) slot = slots.emplace(slot);
    slot->bytes = std::max(slot->bytes, round_up(bytes, int64_t{abi::kAlignment}));
    slot->busy_until = keeps ? nodes.size() : last_reader(graph, nodes, number);
    slot->tenants.push_back(number);
  }
  for (int64_t offset = 0; const Slot& slot : slots) {
    for (const size_t number : slot.tenants) group.nodes[number].local = {offset, slot.bytes};
    offset += slot.bytes;
  }
}

}  // namespace camber::codegen
