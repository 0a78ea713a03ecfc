#include "compiler/onnx/ops/repetition.h"

#include <algorithm>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/carried_value.h"

namespace camber::onnx {
namespace {

// Unrolled trips need no copies between them, and on a GPU no word from the host. Past this they compile too slowly.
constexpr int64_t kQuickerUnrolled = 10'000;

Value integer(Call& call, int64_t value) { return filled(call.graph(), {}, ir::integer_literal(DType::I64, value)); }

bool is_true(Call& call, const Value& condition) {
  return call.translation().require_known(reshape(condition, {}), "the condition").to_doubles()[0] != 0;
}

int64_t known_trips(Call& call, const Repetition& repetition) {
  if (!repetition.most_trips) return INT64_MAX;
  return call.translation().require_known(reshape(*repetition.most_trips, {}), "the trip count").to_integers()[0];
}

Values unrolled(Call& call, const Repetition& repetition, int64_t most_nodes) {
  Translation& translation = call.translation();
  Trip last{repetition.initial, {}, repetition.starts};
  std::vector<Values> collected;
  const int64_t trips = known_trips(call, repetition);
  for (int64_t number = 0; number < trips && (!repetition.starts || is_true(call, *last.goes_on)); ++number) {
    if (number * repetition.nodes > most_nodes) reject("it is too long to unroll");
    const int64_t lowered = translation.nodes_lowered;
    last = repetition.take_trip(integer(call, number), last.carried);
    translation.count_unrolled(std::max(repetition.nodes, translation.nodes_lowered - lowered));
    collected.resize(last.collected.size());
    for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(last.collected[i]);
  }
  for (const Values& rows : collected) last.carried.push_back(stack(rows, 0));
  return last.carried;
}

using Rooms = std::vector<std::vector<Room>>;  // for each carried value

class Looping {
 public:
  // Unless it `insists`, it refuses a body whose shapes may change from one trip to the next.
  Looping(Call& call, const Repetition& repetition, bool insists, Rooms& rooms)
      : call_(call),
        graph_(call.graph()),
        repetition_(repetition),
        insists_(insists),
        rooms_(rooms),
        most_(repetition.most_trips ? cast(only_element(*repetition.most_trips), DType::I64)
                                    : ir::integer_literal(DType::I64, INT64_MAX)),
        planned_(call.size_of(clipped(most_, 0, kMaxTrips + 1), "the trip count")),
        capacity_(std::clamp<int64_t>(planned_.bound(), 1, kMaxTrips)) {}

  // Gives nothing if it had to widen the rooms.
  std::optional<Values> run() {
    call_.check_demands();
    const size_t first_check = call_.translation().index_checks.size();
    ir::LoopBuilder loop(filled(graph_, {}, goes_on(repetition_.starts, ir::literal(DType::I64, 0))), false);
    first_own_node_ = loop.condition().id;
    const Value counter = loop.variable(integer(call_, 0));
    const Size number = stored_size(counter, {0, capacity_ - 1});
    std::vector<CarriedValue> carried;
    Values arguments;
    for (size_t i = 0; i < rooms_.size(); ++i)
      arguments.push_back(carried.emplace_back(loop, counter, tensor(repetition_.initial[i]), rooms_[i]).current());

    const Trip trip = repetition_.take_trip(filled(graph_, {}, ir::position(number)), arguments);
    if (planned_.bound() > kMaxTrips) limit_trips(trip.collected);
    bool has_widened = false;
    for (size_t i = 0; i < carried.size(); ++i) {
      allow_change(tensor(trip.carried[i]).shape() != arguments[i].shape());
      if (repetition_.may_resize) has_widened |= carried[i].make_room(trip.carried[i], capacity_);
    }
    if (has_widened) return std::nullopt;
    for (size_t i = 0; i < carried.size(); ++i) carried[i].update(trip.carried[i]);
    std::vector<Table> tables;
    for (const Value& row : trip.collected) tables.push_back(collect(loop, tensor(row), number));
    const bool may_stop = repetition_.starts && !(is_certain(*repetition_.starts) && is_certain(*trip.goes_on));
    advance(loop, counter, repetition_.starts ? trip.goes_on : std::nullopt, may_stop);
    call_.check_demands();
    carry_out_of(loop, std::span(call_.translation().index_checks).subspan(first_check));
    loop.close();

    Values results;
    for (const CarriedValue& value : carried) results.push_back(value.final_value());
    const Size trips =
        may_stop ? stored_size(loop.final_value(counter, {}), {0, capacity_}) : smaller(planned_, capacity_);
    for (auto& [rows, shape, sizes] : tables) {
      for (const auto& [axis, size] : sizes)
        shape[axis] = stored_size(loop.final_value(size, {}), {0, shape[axis].bound()});
      results.push_back(loop.final_value(rows, Sizes{trips}.then(shape)));
    }
    return results;
  }

 private:
  struct Table {
    Value rows;
    Sizes shape;                 // of a row
    std::map<int, Value> sizes;  // by axis, the variables of those that a trip decides
  };

  void allow_change(bool may_change) const {
    if (may_change && !insists_) reject("a shape may change between trips");
  }

  bool is_certain(const Value& condition) const { return call_.known(condition) && is_true(call_, condition); }

  Expr goes_on(const std::optional<Value>& condition, const Expr& done) const {
    return condition ? binary(Op::And, only_element(*condition), done < most_) : done < most_;
  }

  void advance(ir::LoopBuilder& loop, const Value& counter, const std::optional<Value>& condition, bool may_stop) {
    if (!may_stop && planned_.range().min > capacity_) reject("it takes more trips than the limit of {}", capacity_);
    const Expr done = only_element(counter) + 1;
    const Expr wants_more = goes_on(condition, done);
    loop.update(counter, filled(graph_, {}, done));
    loop.update(loop.condition(), filled(graph_, {}, binary(Op::And, wants_more, done < capacity_)));
    if (planned_.bound() <= kMaxTrips) return;
    call_.add_check(fault_where(graph_, binary(Op::And, wants_more, capacity_ <= done), done + 1),
                    formatted("its trips must number at most {}", capacity_));
  }

  Value tensor(const Value& value) const {
    if (!call_.translation().is_plain(value))
      reject("a sequence, or a tensor of a narrow type, passes only through a loop that can be unrolled");
    return value;
  }

  // Where nothing else bounds the trips, room for what they collect does.
  void limit_trips(const Values& rows) {
    for (const Value& row : rows) {
      const size_t bytes = std::max<size_t>(byte_size(row.dtype(), row.shape().bounds()), 1);
      capacity_ = std::clamp<int64_t>(static_cast<int64_t>(kMaxLoopBytes / bytes), 1, capacity_);
    }
  }

  bool is_decided_by_trip(const Size& size) const {
    if (size.is_constant()) return false;
    std::vector<bool> varies(graph_.size());
    for (ir::NodeId id = first_own_node_; id < graph_.size(); ++id) {
      const auto source_varies = [&](ir::NodeId source) -> bool { return varies[source]; };
      varies[id] = belongs_to_loop(graph_[id]) || std::ranges::any_of(sources_of(graph_, graph_[id]), source_varies);
    }
    return std::ranges::any_of(size.factors(), [&](const Size::Factor& symbol) {
      return std::ranges::any_of(symbol->stored, [&](int number) -> bool { return varies[graph_.sizes[number].node]; });
    });
  }

  Table collect(ir::LoopBuilder& loop, const Value& row, const Size& number) {
    Table table{loop.unset_variable(row.dtype(), (row.shape().count() * capacity_).bound()), row.shape(), {}};
    loop.update(table.rows, row, number * row.shape().count());
    for (int axis = 0; axis < row.rank(); ++axis) {
      if (!is_decided_by_trip(row.shape()[axis])) continue;
      allow_change(true);
      const Expr size = ir::position(row.shape()[axis]);
      const Value last = table.sizes[axis] = loop.variable(integer(call_, 0));
      loop.update(last, filled(graph_, {}, size));
      const Expr differs = unary(Op::Not, binary(Op::Equal, size, only_element(last)));
      call_.add_check(fault_where(graph_, binary(Op::And, 0 < ir::position(number), differs), size),
                      "what a trip collects must have the size that it had before");
    }
    return table;
  }

  Call& call_;
  ir::Graph& graph_;
  const Repetition& repetition_;
  bool insists_;
  Rooms& rooms_;
  Expr most_;
  Size planned_;  // the most trips, or one more than the limit
  int64_t capacity_;
  ir::NodeId first_own_node_ = 0;
};

using Way = std::function<Values()>;

std::optional<Values> unless_refused(const Way& way) {
  try {
    return way();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    return std::nullopt;
  }
}

// Forgets the checks of nodes that were built on trial, and that nothing will use.
class Trial {
 public:
  explicit Trial(Call& call) : call_(call) {
    call.check_demands();
    checks_ = call.translation().index_checks.size();
    demands_ = std::ssize(call.graph().demands.made);
  }

  void discard() {
    ir::Demands& demands = call_.graph().demands;
    // Sizes have been unified on the strength of the demands that precede the launches, so those stay.
    const auto is_void = [](const ir::Demand& demand) { return !demand.precedes_launches; };
    demands.made.erase(std::remove_if(demands.made.begin() + demands_, demands.made.end(), is_void),
                       demands.made.end());
    demands.covers.clear();
    call_.translation().index_checks.resize(checks_);
    call_.translation().count_attempt();
  }

 private:
  Call& call_;
  size_t checks_ = 0;
  int64_t demands_ = 0;
};

Values looped(Call& call, const Repetition& repetition, bool insists) {
  Rooms rooms(repetition.initial.size());
  for (Trial trial(call);; trial.discard()) {
    if (std::optional<Values> results = Looping(call, repetition, insists, rooms).run()) return *std::move(results);
  }
}

// Gives what the first way that works does, or else refuses as the last one did.
Values first_that_works(Call& call, std::span<const Way> ways) {
  Trial trial(call);
  for (const Way& way : ways.first(ways.size() - 1)) {
    if (std::optional<Values> results = unless_refused(way)) return *std::move(results);
    trial.discard();
  }
  return ways.back()();
}

}  // namespace

Values repeat(Call& call, const Repetition& repetition) {
  const Way unroll = [&] { return unrolled(call, repetition, INT64_MAX); };
  const Way unroll_briefly = [&] { return unrolled(call, repetition, kQuickerUnrolled); };
  const Way loop = [&] { return looped(call, repetition, false); };
  const Way insist = [&] { return looped(call, repetition, true); };
  const auto is_known = [&](const std::optional<Value>& value) { return !value || call.known(*value); };
  if (!is_known(repetition.most_trips) || !is_known(repetition.starts)) return insist();
  const int64_t trips = known_trips(call, repetition);
  // With no trip to unroll, only a loop shows the shape of what it would collect.
  if (trips <= 0 || (repetition.starts && !is_true(call, *repetition.starts)))
    return first_that_works(call, std::array{insist, unroll});
  // Unrolled, a loop over constants gives constants.
  const bool starts_known = !repetition.initial.empty() && std::ranges::all_of(repetition.initial, is_known);
  if (trips <= kQuickerUnrolled / repetition.nodes || (starts_known && repetition.starts))
    return first_that_works(call, std::array{unroll, insist});
  if (repetition.starts) return first_that_works(call, std::array{unroll_briefly, loop, unroll, insist});
  return first_that_works(call, std::array{loop, unroll, insist});
}

Value item_for(Call& call, const Value& number, const Value& x, int axis, bool backwards) {
  const Size extent = x.shape()[axis];
  if (const std::optional<Tensor> known = call.known(number)) {
    const int64_t place = known->to_integers()[0];
    return item(x, axis, backwards ? extent - 1 - place : Size(place));
  }
  if (extent == 0)
    return filled(call.graph(), x.shape().between(0, axis).then(x.shape().from(axis + 1)), ir::literal(x.dtype(), 0));
  // Read from a node of its own, the number leaves the sizes of whatever takes the item constant.
  const Value place =
      each(number, [&](const Expr& done) { return backwards ? ir::position(extent - 1) - done : done; });
  return ir::map(call.graph(), x.shape().between(0, axis).then(x.shape().from(axis + 1)), x.dtype(), [&](Indices at) {
    at.insert(at.begin() + axis, lookup(only_element(place), extent));
    return x.at(at);
  });
}

}  // namespace camber::onnx
