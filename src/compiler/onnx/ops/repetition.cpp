#include "compiler/onnx/ops/repetition.h"

#include <algorithm>

#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

// Unrolled trips need no copies between them, and on a GPU no word from the host. Past this they compile too slowly.
constexpr int64_t kQuickerUnrolled = 10'000;
constexpr size_t kMaxCollectedBytes = size_t{1} << 30;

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

class Looping {
 public:
  // Unless it `insists`, it refuses a body whose shapes may change from one trip to the next. Otherwise a step fails if
  // they do.
  Looping(Call& call, const Repetition& repetition, bool insists)
      : call_(call),
        graph_(call.graph()),
        repetition_(repetition),
        insists_(insists),
        most_(repetition.most_trips ? cast(only_element(*repetition.most_trips), DType::I64)
                                    : ir::integer_literal(DType::I64, INT64_MAX)),
        planned_(call.size_of(clipped(most_, 0, kMaxTrips + 1), "the trip count")),
        capacity_(std::clamp<int64_t>(planned_.bound(), 1, kMaxTrips)) {}

  Values run() {
    call_.check_demands();
    const size_t first_check = call_.translation().index_checks.size();
    ir::LoopBuilder loop(filled(graph_, {}, goes_on(repetition_.starts, ir::literal(DType::I64, 0))), false);
    first_own_node_ = loop.condition().id;
    const Value counter = loop.variable(integer(call_, 0));
    const Size number = stored_size(counter, {0, capacity_ - 1});
    Values variables;
    for (const Value& initial : repetition_.initial) variables.push_back(loop.variable(tensor(initial)));

    const Trip trip = repetition_.take_trip(filled(graph_, {}, ir::position(number)), variables);
    for (size_t i = 0; i < variables.size(); ++i)
      loop.update(variables[i], fitted(trip.carried[i], variables[i].dtype(), variables[i].shape()));
    if (planned_.bound() > kMaxTrips) limit_trips(trip.collected);
    std::vector<std::pair<Value, Sizes>> tables;
    for (const Value& row : trip.collected) {
      const Sizes shape = steady_shape(row);
      tables.emplace_back(loop.unset_variable(row.dtype(), (shape.count() * capacity_).bound()), shape);
      loop.update(tables.back().first, fitted(row, row.dtype(), shape), number * shape.count());
    }
    const bool may_stop = repetition_.starts && !(is_certain(*repetition_.starts) && is_certain(*trip.goes_on));
    advance(loop, counter, repetition_.starts ? trip.goes_on : std::nullopt, may_stop);
    call_.check_demands();
    carry_out_of(loop, std::span(call_.translation().index_checks).subspan(first_check));
    loop.close();

    Values results;
    for (const Value& variable : variables) results.push_back(loop.final_value(variable, variable.shape()));
    const Size trips =
        may_stop ? stored_size(loop.final_value(counter, {}), {0, capacity_}) : smaller(planned_, capacity_);
    for (const auto& [table, shape] : tables) results.push_back(loop.final_value(table, Sizes{trips}.then(shape)));
    return results;
  }

 private:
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
      capacity_ = std::clamp<int64_t>(static_cast<int64_t>(kMaxCollectedBytes / bytes), 1, capacity_);
    }
  }

  // With its bound in place of any size that a trip decides.
  Sizes steady_shape(const Value& row) const {
    if (row.shape().is_constant()) return row.shape();
    std::vector<bool> varies(graph_.size());
    for (ir::NodeId id = first_own_node_; id < graph_.size(); ++id) {
      const auto source_varies = [&](ir::NodeId source) -> bool { return varies[source]; };
      varies[id] = belongs_to_loop(graph_[id]) || std::ranges::any_of(sources_of(graph_, graph_[id]), source_varies);
    }
    const auto is_own = [&](const Size::Factor& symbol) {
      return std::ranges::any_of(symbol->stored, [&](int number) -> bool { return varies[graph_.sizes[number].node]; });
    };
    Sizes shape = row.shape();
    for (Size& size : shape) size = std::ranges::any_of(size.factors(), is_own) ? Size(size.bound()) : size;
    return shape;
  }

  Value fitted(const Value& value, DType dtype, const Sizes& shape) const {
    const bool fits = tensor(value).shape() == shape || (insists_ && demand_equal(graph_, value.shape(), shape));
    if (value.dtype() != dtype || !fits) {
      reject("a value changes from {} {} to {} {} between trips", name_of(dtype), to_string(shape),
             name_of(value.dtype()), to_string(value.shape()));
    }
    return value.shape() == shape ? value
                                  : ir::map(graph_, shape, dtype, [&](const Indices& at) { return value.at(at); });
  }

  Call& call_;
  ir::Graph& graph_;
  const Repetition& repetition_;
  bool insists_;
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

// Gives what the first way that works does, or else refuses as the last one did.
Values first_that_works(Call& call, std::span<const Way> ways) {
  call.check_demands();
  const size_t checks = call.translation().index_checks.size();
  ir::Demands& demands = call.graph().demands;
  const int64_t earlier = std::ssize(demands.made);
  for (const Way& way : ways.first(ways.size() - 1)) {
    if (std::optional<Values> results = unless_refused(way)) return *std::move(results);
    // Sizes have been unified on the strength of the demands that precede the launches, so those stay.
    const auto is_void = [](const ir::Demand& demand) { return !demand.precedes_launches; };
    demands.made.erase(std::remove_if(demands.made.begin() + earlier, demands.made.end(), is_void), demands.made.end());
    demands.covers.clear();
    call.translation().index_checks.resize(checks);
    call.translation().count_attempt();
  }
  return ways.back()();
}

}  // namespace

Values repeat(Call& call, const Repetition& repetition) {
  const Way unroll = [&] { return unrolled(call, repetition, INT64_MAX); };
  const Way unroll_briefly = [&] { return unrolled(call, repetition, kQuickerUnrolled); };
  const Way loop = [&] { return Looping(call, repetition, false).run(); };
  const Way insist = [&] { return Looping(call, repetition, true).run(); };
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
