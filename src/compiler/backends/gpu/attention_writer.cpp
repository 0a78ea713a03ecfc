#include "compiler/backends/gpu/attention_writer.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/overflow.h"
#include "compiler/backends/gpu/spelling.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {

using namespace ir;

namespace {

Expr held(int64_t number) { return load(kAccumulatorLanes, DType::F32, number); }

Expr lowest() { return literal(DType::F32, std::numeric_limits<float>::lowest()); }

}  // namespace

AttentionWriter::InRun::InRun(int64_t extent, const Index& run, int64_t length, int64_t element) {
  const int64_t adjacent = std::gcd(extent, length);
  const Index piece = (run * length + element) / adjacent;
  place = clamp(piece, extent / adjacent) * adjacent + element % adjacent;
  exists = in_range(piece, extent / adjacent);
}

AttentionWriter::AttentionWriter(const Site& site, NodeOutput& output, int64_t keys_in_trip)
    : site_(site),
      output_(output),
      printer_(output.printer),
      out_(printer_.out()),
      scores_(site.graph[site.scheduled.absorbed[0]]),
      sizes_(sizes_of(site.node)),
      depth_(sizes_of(scores_).depth),
      tile_(site.tiling),
      sharers_(site.launch.threads / tile_.splits),
      trips_(divide_up(sizes_.depth, keys_in_trip * tile_.splits)),
      block_(unflatten(Index::axis(kBlockAxis, tile_.blocks(sizes_)),
                       {sizes_.batch, divide_up(sizes_.rows, tile_.rows), divide_up(sizes_.columns, tile_.columns)})),
      split_(thread_of(site) / sharers_),
      trip_(Index::axis(kInnerAxis, trips_) * tile_.splits + split_) {}

// A position in one of the block's matrices.
Indices AttentionWriter::at(const Shape& shape, const InRun& row, const InRun& column) const {
  Indices position = unflatten(block_[0], {shape.begin(), shape.end() - 2});
  position.insert(position.end(), {row.place, column.place});
  return position;
}

Expr AttentionWriter::element(const Operand& operand, const InRun& row, const InRun& column,
                              const std::vector<Expr>& conditions) {
  Expr value = substitute(operand.value, at(operand.domain, row, column));
  for (const Expr& condition : conditions) value = select(condition, value, literal(DType::F32, 0));
  return printer_.prepared(value);
}

Expr AttentionWriter::query(const InRun& row, const InRun& depth) {
  return element(scores_.operands[0], row, depth, {depth.exists});
}

Expr AttentionWriter::key(const InRun& depth, const InRun& own) {
  return element(scores_.operands[1], depth, own, {depth.exists});
}

Expr AttentionWriter::value(const InRun& own, const InRun& column) {
  return element(site_.node.operands[1], own, column, {});
}

Expr AttentionWriter::score_of(const Expr& product, const InRun& row, const InRun& own) const {
  return replace_reads(substitute(scores_.result, at(scores_.shape, row, own)),
                       [&](const Expr& read) { return read->op == Op::Accumulator ? product : read; });
}

// The sums are relative to the greatest score, so they take the weight that the model gives to that one.
Expr AttentionWriter::result_of(const Expr& sum, const Expr& top, const Expr& total) const {
  const Expr weight = replace_reads(site_.node.operands[0].value, [&](const Expr& read) {
    return read->source == site_.scheduled.absorbed[1] && read->index.constant() == 1 ? 1 / total : top;
  });
  return select(weight <= 0, weight, sum * weight);
}

// A maximum may overlook NaN in a kernel that rounds, since that computes again whatever is not finite.
std::string AttentionWriter::combined(Op op, const std::string& a, const std::string& b) {
  if (op == Op::Max && rounds()) return out_.define("f32", formatted("fmax({}, {})", a, b));
  return out_.define("f32", spell_for_gpu(op, DType::F32, {a, b}));
}

std::string AttentionWriter::exchanged(const std::string& value, int64_t distance) {
  return out_.define("f32", formatted("exchange({}, {})", value, distance));
}

std::string AttentionWriter::across_row(Op op, std::string value) {
  for (int64_t distance = 1; distance < key_sharers_; distance *= 2)
    value = combined(op, value, exchanged(value, distance));
  return value;
}

std::string AttentionWriter::raise(int64_t row, const std::string& top) {
  std::string centre = combined(Op::Max, top, printer_.print(lowest()));
  // Among a warp's 16 queries, one is nearly always rising.
  out_.block(rounds() ? "" : formatted("if ({} != top[{}])", top, row), [&] {
    out_.line("const f32 kept = {0}(top[{1}] - {2}); top[{1}] = {3}; total[{1}] *= kept;",
              rounds() ? "quick_exp" : "exp", row, centre, top);
    for (size_t sum = 0; sum < sums_.size(); ++sum) {
      if (sums_[sum].row == row) out_.line("sums[{}] *= kept;", sum);
    }
  });
  return centre;
}

std::vector<std::string> AttentionWriter::write_weights(int64_t rows) {
  std::vector<Expr> scores;
  for (const InRun& row : std::span(rows_).first(rows)) {
    for (const InRun& own : own_keys_) {
      const Expr score = score_of(held(std::ssize(scores)), row, own);
      scores.push_back(printer_.prepared(select(own.exists, score, identity_of(Reduce::Kind::Softmax, DType::F32))));
    }
  }
  std::vector<std::string> weights;
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<const Expr> own = std::span(scores).subspan(row * own_keys_.size(), own_keys_.size());
    std::string top = formatted("top[{}]", row);
    for (const Expr& score : own) top = combined(Op::Max, top, printer_.print(score));
    const std::string centre = raise(row, across_row(Op::Max, top));
    for (const Expr& score : own) {
      weights.push_back(
          out_.define("f32", formatted("{}({} - {})", rounds() ? "quick_exp" : "exp", printer_.print(score), centre)));
      out_.line("total[{}] += {};", row, weights.back());
    }
  }
  return weights;
}

Index AttentionWriter::fragment_row(const Index& half) const {
  const int64_t lanes = site_.target.lanes;
  return thread_of(site_) % sharers_ / lanes * kFragmentRows + half * 8 + thread_of(site_) % lanes / 4;
}

void AttentionWriter::hold_fragments(int64_t key_fragments) {
  key_sharers_ = 4;
  rows_ = {row_at(fragment_row(0)), row_at(fragment_row(1))};
  for (int64_t key = 0; key < 2 * key_fragments; ++key)
    own_keys_.emplace_back(sizes_.depth, (trip_ * key_fragments + key / 2) * 4 + quarter(), 2, key % 2);
}

std::vector<std::string> AttentionWriter::pairs_of(const std::vector<Expr>& operands) {
  std::vector<std::string> pairs;
  for (size_t first = 0; first < operands.size(); first += 2) {
    const std::string low = printer_.print_float16(operands[first]);
    pairs.push_back(out_.define("u32", formatted("pair({}, {})", low, printer_.print_float16(operands[first + 1]))));
  }
  return pairs;
}

std::vector<std::string> AttentionWriter::write_weight_pairs() {
  const size_t keys = own_keys_.size();
  std::vector<std::string> by_row;
  for (size_t at = 0; at < 2 * keys; ++at)
    by_row.push_back(formatted("products[{}]", at % keys / 2 * 4 + at / keys * 2 + at % 2));
  out_.line("const f32 acc[] = {{{}}};", joined(by_row));
  // A score of minus infinity would leave no trace. An infinite key spoils all rows, and an infinite query all keys.
  out_.line("total[0] += 0 * ({});", joined(std::span(by_row).first(keys + 1), " + ", std::identity()));
  const std::vector<std::string> weights = write_weights(2);
  std::vector<std::string> pairs;
  for (size_t at = 0; at < weights.size(); at += 2)
    pairs.push_back(out_.define("u32", formatted("narrow_pair({}, {})", weights[at], weights[at + 1])));
  return pairs;
}

int64_t AttentionWriter::splits_merged_at_once() const {
  return std::min(tile_.splits / 2, site_.target.shared_bytes / 4 / (sharers_ * carried_floats(site_, site_.tiling)));
}

int64_t AttentionWriter::declare_scratch(int64_t least_floats) {
  const int64_t floats =
      std::max(splits_merged_at_once() * sharers_ * carried_floats(site_, site_.tiling), least_floats);
  return floats > 0 ? printer_.declare_scratch(DType::F32, floats) : 0;
}

void AttentionWriter::declare_carried() {
  const std::string least = printer_.print(identity_of(Reduce::Kind::Softmax, DType::F32));
  out_.line("f32 top[] = {{{}}}, total[{}] = {{0}}, sums[{}] = {{0}};", joined(std::vector(rows_.size(), least)),
            rows_.size(), sums_.size());
}

void AttentionWriter::finish() {
  for (int64_t left = tile_.splits; left > 1;) {
    const int64_t count = std::min(splits_merged_at_once(), left / 2);
    merge_splits(left -= count, count);
  }
  printer_.when(in_range(split_, 1), [&] { write_results(); });
}

NodeNeeds AttentionWriter::write_from_registers(const std::vector<Expr>& queries,
                                                const std::function<void()>& write_trip) {
  const int64_t passed = passed_floats(site_, std::ssize(rows_));
  const NodeNeeds needs{tile_.blocks(sizes_), declare_scratch(passed)};
  output_.await_sources(needs.blocks);
  printer_.load_all(queries);
  declare_carried();
  out_.block("", [&] { printer_.rolled_loop(kInnerAxis, trips_, write_trip); });
  if (passed > 0 && tile_.splits > 1) out_.line("sync_block();");
  finish();
  return needs;
}

// The first `count` splits take over what those from `first` on have carried.
void AttentionWriter::merge_splits(int64_t first, int64_t count) {
  const int64_t threads = count * sharers_;
  const auto passed = [&](size_t number, int64_t first_thread = 0) {
    return formatted("scratch[thread + {}]", static_cast<int64_t>(number) * threads - first_thread);
  };
  const size_t tops = sums_.size();
  const size_t totals = tops + rows_.size();
  const int64_t giver = first * sharers_;
  out_.block(formatted("if (thread >= {} && thread < {})", giver, giver + threads), [&] {
    for (size_t sum = 0; sum < sums_.size(); ++sum) out_.line("{} = sums[{}];", passed(sum, giver), sum);
    for (size_t row = 0; row < rows_.size(); ++row)
      out_.line("{0} = top[{2}]; {1} = total[{2}];", passed(tops + row, giver), passed(totals + row, giver), row);
  });
  out_.line("sync_block();");
  out_.block(formatted("if (thread < {})", threads), [&] {
    for (int64_t row = 0; row < std::ssize(rows_); ++row) {
      const std::string centre = raise(row, combined(Op::Max, formatted("top[{}]", row), passed(tops + row)));
      const std::string kept = out_.define("f32", formatted("exp({} - {})", passed(tops + row), centre));
      out_.line("total[{}] += {} * {};", row, kept, passed(totals + row));
      for (size_t sum = 0; sum < sums_.size(); ++sum) {
        if (sums_[sum].row == row) out_.line("sums[{0}] = multiply_add({1}, {2}, sums[{0}]);", sum, kept, passed(sum));
      }
    }
  });
  if (first > 1) out_.line("sync_block();");
}

void AttentionWriter::write_results() {
  std::vector<std::string> carried;
  for (size_t sum = 0; sum < sums_.size(); ++sum) carried.push_back(formatted("sums[{}]", sum));
  for (size_t row = 0; row < rows_.size(); ++row)
    carried.insert(carried.end(), {formatted("top[{}]", row), across_row(Op::Add, formatted("total[{}]", row))});
  out_.line("const f32 acc[] = {{{}}};", joined(carried));

  // Adjacent columns come together, and share a store.
  std::vector<int64_t> order(sums_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t sum) { return std::tuple(sums_[sum].row, sums_[sum].order, sum); });
  const LoopForm form = loop_form_of(site_.node);
  Results results(form, site_.scheduled.id, printer_);
  std::vector<Expr> witnesses;
  for (const int64_t sum : order) {
    const auto& [row, column, place] = sums_[sum];
    const int64_t top = std::ssize(sums_) + 2 * row;
    results.add(at(form.shape, rows_[row], column), apply(Op::And, {rows_[row].exists, column.exists}),
                {result_of(held(sum), held(top), held(top + 1))});
    if (row == 0) witnesses.push_back(held(sum));
  }
  if (!rounds()) return results.store();
  witnesses.insert(witnesses.end(), {held(std::ssize(sums_) + 1), held(std::ssize(sums_) + 3)});
  const int64_t columns = std::ssize(sums_) / 2;
  store_or_recompute(printer_, {&results, 1}, witnesses, 2 * columns, [&](const Index& number) {
    recompute(row_at(fragment_row(number / columns)),
              {sizes_.columns, block_[2] * tile_.columns + own_column(number % columns)});
  });
}

// One result, a key at a time. `spare` has a product, the sum, the greatest score and the total.
void AttentionWriter::recompute(const InRun& row, const InRun& column) {
  printer_.when(apply(Op::And, {row.exists, column.exists}), [&] {
    out_.line("f32 spare[] = {{0, 0, {}, 0}};", printer_.print(identity_of(Reduce::Kind::Softmax, DType::F32)));
    const InRun each(sizes_.depth, Index::axis(kOuterAxis, sizes_.depth));
    const InRun depth(depth_, Index::axis(kInnerAxis, depth_));
    const auto add_key = [&] {
      out_.line("spare[0] = 0;");
      add_products(printer_, depth_, query(row, depth), key(depth, each));
      const std::string score = printer_.print(printer_.prepared(score_of(spare(0), row, each)));
      const std::string top = out_.define("f32", spell_for_gpu(Op::Max, DType::F32, {"spare[2]", score}));
      const std::string centre = combined(Op::Max, top, printer_.print(lowest()));
      out_.line("const f32 kept = exp(spare[2] - {0}), weight = exp({1} - {0});", centre, score);
      out_.line("spare[1] = spare[1] * kept + weight * {};", printer_.print(value(each, column)));
      out_.line("spare[2] = {}; spare[3] = spare[3] * kept + weight;", top);
    };
    printer_.rolled_loop(kOuterAxis, sizes_.depth, add_key, "spare[3] == spare[3]");
    const LoopForm form = loop_form_of(site_.node);
    Results results(form, site_.scheduled.id, printer_);
    results.add(at(form.shape, row, column), literal(DType::Bool, 1), {result_of(spare(1), spare(2), spare(3))});
    results.store();
  });
}

}  // namespace camber::codegen::gpu
