// A thread keeps the greatest score so far of each of its queries, and its sums relative to that, which it scales down
// whenever the greatest rises. Splits merge the same way. Operands go straight from memory to registers.
#include <limits>
#include <map>
#include <numeric>

#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/spelling.h"
#include "compiler/backends/gpu/writers.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

// Element `length * run + element` of an axis. Spelling it so lets a run share one test and one load.
struct InRun {
  InRun(int64_t extent, const Index& run, int64_t length = 1, int64_t element = 0) {
    const int64_t adjacent = std::gcd(extent, length);
    const Index piece = (run * length + element) / adjacent;
    place = clamp(piece, extent / adjacent) * adjacent + element % adjacent;
    exists = in_range(piece, extent / adjacent);
  }

  Index place;
  Expr exists;
};

// In the source, `top[r]`, `total[r]` and `sums[i]` are carried, and `acc` holds one trip's products of queries and
// keys.
class AttentionWriter {
 public:
  AttentionWriter(const Site& site, NodeOutput& output, int64_t keys_in_trip)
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

  // A few lanes take as many queries. Each holds its share of their depth and of their columns, in turns of four.
  NodeNeeds with_floats() {
    const int64_t lanes = site_.tiling.tile[0];
    const auto share = [&](int64_t extent, const Index& first_run, int64_t at) {
      return InRun(extent, first_run + at / kSide * lanes + thread_of(site_) % lanes, kSide, at % kSide);
    };
    const int64_t depth = round_up(divide_up(depth_, lanes), kSide);
    const int64_t columns = tile_.columns / lanes;
    for (int64_t key = 0; key < kKeysForThread; ++key) own_keys_.emplace_back(sizes_.depth, trip_, kKeysForThread, key);
    std::vector<Expr> queries;  // by row and depth
    std::vector<Expr> keys;     // by key and depth
    std::vector<Expr> values;   // by key and column
    for (int64_t row = 0; row < lanes; ++row) {
      rows_.push_back(row_at(thread_at(row) % sharers_));
      for (int64_t k = 0; k < depth; ++k) queries.push_back(query(rows_.back(), share(depth_, 0, k)));
      for (int64_t column = 0; column < columns; ++column)
        sums_.push_back({row, share(sizes_.columns, block_[2] * (tile_.columns / kSide), column)});
    }
    for (const InRun& own : own_keys_) {
      for (int64_t k = 0; k < depth; ++k) keys.push_back(key(share(depth_, 0, k), own));
      for (int64_t column = 0; column < columns; ++column) values.push_back(value(own, sums_[column].column));
    }
    return write(queries, [&] {
      const int64_t scores = lanes * kKeysForThread;
      out_.line("f32 acc[{}] = {{0}};", scores);
      for (int64_t term = 0; term < depth * scores; ++term) {
        const int64_t k = term / scores;
        const int64_t score = term % scores;
        const std::string left = printer_.print(queries[score / kKeysForThread * depth + k]);
        out_.line("acc[{0}] = multiply_add({1}, {2}, acc[{0}]);", score, left,
                  printer_.print(keys[score % kKeysForThread * depth + k]));
      }
      const std::vector<std::string> weights = write_shared_weights(lanes);
      for (int64_t term = 0; term < kKeysForThread * std::ssize(sums_); ++term) {
        const int64_t key = term / std::ssize(sums_);
        const int64_t sum = term % std::ssize(sums_);
        out_.line("sums[{0}] = multiply_add({1}, {2}, sums[{0}]);", sum, weights[sums_[sum].row * kKeysForThread + key],
                  printer_.print(values[key * columns + sum % columns]));
      }
    });
  }

  // A warp takes 16 queries. The fragments' depth is ordered as in write_mma.cpp, and their columns so that a thread
  // loads adjacent values. The four threads that share a row each hold a quarter of its keys and columns.
  NodeNeeds with_mma() {
    constexpr int64_t kRun = 8;
    constexpr int64_t kKeyFragments = kKeysForWarp / kFragmentColumns;
    const Index line = thread_of(site_) % site_.target.lanes / 4;
    const Index quarter = thread_of(site_) % 4;
    const int64_t fragments = tile_.columns / kFragmentColumns;
    const int64_t turns = divide_up(depth_, kFragmentDepth);
    key_sharers_ = 4;
    for (const int64_t half : {0, 8})
      rows_.push_back(row_at(thread_of(site_) % sharers_ / site_.target.lanes * kFragmentRows + half + line));
    for (int64_t key = 0; key < 2 * kKeyFragments; ++key)
      own_keys_.emplace_back(sizes_.depth, (trip_ * kKeyFragments + key / 2) * 4 + quarter, 2, key % 2);
    for (int64_t sum = 0; sum < 4 * fragments; ++sum)
      sums_.push_back(
          {sum / 2 % 2, {sizes_.columns, block_[2] * 4 + quarter, 2 * fragments, sum % 2 * fragments + sum / 4}});
    std::vector<Expr> queries;  // by turn, row and depth
    std::vector<Expr> keys;     // by turn, fragment and depth
    std::vector<Expr> values;   // by fragment and key
    for (int64_t turn = 0; turn < turns; ++turn) {
      const auto depth = [&](int64_t at) { return InRun(depth_, quarter + 4 * turn, kRun, at % kRun); };
      for (int64_t at = 0; at < 2 * kRun; ++at) queries.push_back(query(rows_[at / kRun], depth(at)));
      for (int64_t at = 0; at < kKeyFragments * kRun; ++at)
        keys.push_back(key(depth(at), {sizes_.depth, (trip_ * kKeyFragments + at / kRun) * kFragmentColumns + line}));
    }
    for (int64_t fragment = 0; fragment < fragments; ++fragment) {
      for (const InRun& own : own_keys_)
        values.push_back(value(own, {sizes_.columns, block_[2] * kFragmentColumns + line, fragments, fragment}));
    }
    return write(queries, [&] {
      printer_.load_all(keys);
      printer_.load_all(values);
      out_.line("f32 products[{}] = {{0}};", 4 * kKeyFragments);
      const std::vector<std::string> a = pairs_of(queries);
      const std::vector<std::string> b = pairs_of(keys);
      for (int64_t step = 0; step < 2 * turns * kKeyFragments; ++step) {
        const int64_t fragment = step % kKeyFragments;
        const int64_t turn = step / kKeyFragments / 2;
        const int64_t half = step / kKeyFragments % 2 * 2;
        multiply("products", fragment, &a[8 * turn + half], &b[4 * (turn * kKeyFragments + fragment) + half]);
      }
      std::vector<std::string> by_row;
      for (int64_t at = 0; at < 4 * kKeyFragments; ++at)
        by_row.push_back(formatted("products[{}]", at % 8 / 2 * 4 + at / 8 * 2 + at % 2));
      out_.line("const f32 acc[] = {{{}}};", joined(by_row));
      const std::vector<std::string> weights = write_weights(2);
      std::vector<std::string> p;
      for (size_t at = 0; at < weights.size(); at += 2)
        p.push_back(out_.define("u32", formatted("pair(narrow({}), narrow({}))", weights[at], weights[at + 1])));
      const std::vector<std::string> v = pairs_of(values);
      for (int64_t step = 0; step < 2 * fragments; ++step)
        multiply("sums", step % fragments, &p[step / fragments * 2], &v[step % fragments * 4 + step / fragments * 2]);
    });
  }

 private:
  struct Sum {
    int64_t row = 0;  // among the thread's own
    InRun column;
  };

  // The thread whose number differs from this one's in the bits of `distance`.
  Index thread_at(int64_t distance) const {
    Index other = thread_of(site_);
    for (int64_t bit = 1; bit <= distance; bit *= 2) {
      if ((distance & bit) != 0) other = other + bit - thread_of(site_) / bit % 2 * (2 * bit);
    }
    return other;
  }

  InRun row_at(const Index& within) const { return {sizes_.rows, block_[1] * tile_.rows + within}; }

  // A position in one of the block's matrices.
  Indices at(const Shape& shape, const InRun& row, const InRun& column) const {
    Indices position = unflatten(block_[0], {shape.begin(), shape.end() - 2});
    position.insert(position.end(), {row.place, column.place});
    return position;
  }

  Expr element(const Operand& operand, const InRun& row, const InRun& column, const Expr& exists) {
    return printer_.prepared(
        select(exists, substitute(operand.value, at(operand.domain, row, column)), literal(DType::F32, 0)));
  }
  Expr query(const InRun& row, const InRun& depth) { return element(scores_.operands[0], row, depth, depth.exists); }
  Expr key(const InRun& depth, const InRun& own) { return element(scores_.operands[1], depth, own, depth.exists); }
  Expr value(const InRun& own, const InRun& column) {
    return element(site_.node.operands[1], own, column, literal(DType::Bool, 1));
  }

  std::vector<std::string> pairs_of(const std::vector<Expr>& operands) {
    std::vector<std::string> pairs;
    for (size_t first = 0; first < operands.size(); first += 2) {
      const std::string low = printer_.print_float16(operands[first]);
      pairs.push_back(out_.define("u32", formatted("pair({}, {})", low, printer_.print_float16(operands[first + 1]))));
    }
    return pairs;
  }

  // The lower rows' pairs lie four after the upper rows'.
  void multiply(std::string_view sums, int64_t fragment, const std::string* a, const std::string* b) {
    out_.line("multiply_tiles(*(f32(*)[4])({} + {}), {}, {}, {}, {}, {}, {});", sums, 4 * fragment, a[0], a[4], a[1],
              a[5], b[0], b[1]);
  }

  std::string combined(Op op, const std::string& a, const std::string& b) {
    return out_.define("f32", spell_for_gpu(op, DType::F32, {a, b}));
  }

  std::string exchanged(const std::string& value, int64_t distance) {
    return out_.define("f32", formatted("exchange({}, {})", value, distance));
  }

  // Takes the value with this number from the lane at this distance.
  using Offer = std::function<std::string(int64_t number, int64_t distance)>;

  // Two offers take turns in different slots of shared memory, so each one's barrier also frees the other's slots.
  Offer offer(const std::vector<std::string>& values, int64_t first_slot) {
    if (site_.target.has(kShuffles))
      return [this, values](int64_t number, int64_t distance) { return exchanged(values[number], distance); };
    const auto slot = [this, first_slot](int64_t number, int64_t distance) {
      return formatted("scratch[(thread ^ {}) + {}]", distance, (first_slot + number) * site_.launch.threads);
    };
    for (int64_t number = 0; number < std::ssize(values); ++number)
      out_.line("{} = {};", slot(number, 0), values[number]);
    out_.line("sync_block();");
    return [this, slot](int64_t number, int64_t distance) { return out_.define("f32", slot(number, distance)); };
  }

  std::string across_row(Op op, std::string value) {
    for (int64_t distance = 1; distance < key_sharers_; distance *= 2)
      value = combined(op, value, exchanged(value, distance));
    return value;
  }

  // Makes `top` the row's greatest score, and gives what to subtract from scores. That is finite, so that hidden ones
  // add nothing.
  std::string raise(int64_t row, const std::string& top) {
    std::string centre =
        combined(Op::Max, top, printer_.print(literal(DType::F32, std::numeric_limits<float>::lowest())));
    out_.block(formatted("if ({} != top[{}])", top, row), [&] {
      out_.line("const f32 kept = exp(top[{0}] - {1}); top[{0}] = {2}; total[{0}] *= kept;", row, centre, top);
      for (size_t sum = 0; sum < sums_.size(); ++sum) {
        if (sums_[sum].row == row) out_.line("sums[{}] *= kept;", sum);
      }
    });
    return centre;
  }

  // Of the first few rows: by row and key, as `acc` is.
  std::vector<std::string> write_weights(int64_t rows) {
    std::vector<Expr> scores;
    for (const InRun& row : std::span(rows_).first(rows)) {
      for (const InRun& own : own_keys_) {
        const Expr product = load(kAccumulatorLanes, DType::F32, std::ssize(scores));
        const Expr score =
            replace_reads(substitute(scores_.result, at(scores_.shape, row, own)),
                          [&](const Expr& read) { return read->op == Op::Accumulator ? product : read; });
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
        weights.push_back(out_.define("f32", formatted("exp({} - {})", printer_.print(score), centre)));
        out_.line("total[{}] += {};", row, weights.back());
      }
    }
    return weights;
  }

  // A lane's row r is the row 0 of the lane at distance r, which sums its products and works out its weights.
  std::vector<std::string> write_shared_weights(int64_t lanes) {
    if (lanes == 1) return write_weights(1);
    std::vector<std::string> products;
    for (int64_t at = kKeysForThread; at < lanes * kKeysForThread; ++at) products.push_back(formatted("acc[{}]", at));
    const Offer parts = offer(products, 0);
    for (int64_t at = 0; at < std::ssize(products); ++at)
      out_.line("acc[{}] += {};", at % kKeysForThread, parts(at, 1 + at / kKeysForThread));

    std::vector<std::string> weights = write_weights(1);
    std::vector<std::string> results = weights;
    results.emplace_back("top[0]");
    const Offer others = offer(results, std::ssize(products));
    for (int64_t row = 1; row < lanes; ++row) {
      raise(row, others(kKeysForThread, row));
      for (int64_t key = 0; key < kKeysForThread; ++key) {
        weights.push_back(others(key, row));
        out_.line("total[{}] += {};", row, weights.back());
      }
    }
    return weights;
  }

  NodeNeeds write(const std::vector<Expr>& queries, const std::function<void()>& write_trip) {
    NodeNeeds needs{tile_.blocks(sizes_)};
    const int64_t floats = sharers_ * carried_floats(site_, site_.tiling);
    const int64_t at_once = std::min(tile_.splits / 2, site_.target.shared_bytes / 4 / floats);
    const int64_t passed = passed_floats(site_, std::ssize(rows_));
    if (const int64_t scratch = std::max(at_once * floats, passed); scratch > 0)
      needs.scratch_bytes = printer_.declare_scratch(DType::F32, scratch);
    output_.await_sources(needs.blocks);
    printer_.load_all(queries);
    const std::string least = printer_.print(identity_of(Reduce::Kind::Softmax, DType::F32));
    out_.line("f32 top[] = {{{}}}, total[{}] = {{0}}, sums[{}] = {{0}};", joined(std::vector(rows_.size(), least)),
              rows_.size(), sums_.size());
    out_.block("", [&] { printer_.rolled_loop(kInnerAxis, trips_, write_trip); });
    if (passed > 0 && at_once > 0) out_.line("sync_block();");
    for (int64_t left = tile_.splits; left > 1;) {
      const int64_t count = std::min(at_once, left / 2);
      merge_splits(left -= count, count);
    }
    printer_.when(in_range(split_, 1), [&] { write_results(); });
    return needs;
  }

  // The first `count` splits take over what those from `first` on have carried.
  void merge_splits(int64_t first, int64_t count) {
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
          if (sums_[sum].row == row)
            out_.line("sums[{0}] = multiply_add({1}, {2}, sums[{0}]);", sum, kept, passed(sum));
        }
      }
    });
    if (first > 1) out_.line("sync_block();");
  }

  // The sums are relative to the greatest score, so they take the weight that the model gives to that one.
  void write_results() {
    std::vector<std::string> carried;
    for (size_t sum = 0; sum < sums_.size(); ++sum) carried.push_back(formatted("sums[{}]", sum));
    for (size_t row = 0; row < rows_.size(); ++row)
      carried.insert(carried.end(), {formatted("top[{}]", row), across_row(Op::Add, formatted("total[{}]", row))});
    out_.line("const f32 acc[] = {{{}}};", joined(carried));
    const auto own = [](int64_t number) { return load(kAccumulatorLanes, DType::F32, number); };
    const LoopForm form = loop_form_of(site_.node);
    Results results(form, site_.scheduled.id, printer_);
    for (int64_t row = 0; row < std::ssize(rows_); ++row) {
      const int64_t top = std::ssize(sums_) + 2 * row;
      const Expr weight = replace_reads(site_.node.operands[0].value, [&](const Expr& read) {
        return read->source == site_.scheduled.absorbed[1] && read->index.constant() == 1 ? 1 / own(top + 1) : own(top);
      });
      // Sorted so that adjacent columns come together, and share a store.
      std::map<int64_t, int64_t> by_column;
      for (int64_t sum = 0; sum < std::ssize(sums_); ++sum) {
        if (sums_[sum].row == row) by_column[key_sharers_ > 1 ? sum % 2 * std::ssize(sums_) + sum : sum] = sum;
      }
      for (const auto& [order, sum] : by_column) {
        const InRun& column = sums_[sum].column;
        results.add(at(form.shape, rows_[row], column), apply(Op::And, {rows_[row].exists, column.exists}),
                    {select(weight <= 0, weight, own(sum) * weight)});
      }
    }
    results.store();
  }

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const Node& scores_;
  MatMulSizes sizes_;  // of the second matmul, whose depth is the keys
  int64_t depth_;      // of the first
  BlockTile tile_;
  int64_t sharers_;  // the threads of one split
  int64_t trips_;
  Indices block_;  // its matrix, and its place down and across
  Index split_;
  Index trip_;  // counted through all the splits

  // What one thread holds.
  int64_t key_sharers_ = 1;  // the lanes that have other keys of the same rows
  std::vector<InRun> rows_;
  std::vector<InRun> own_keys_;
  std::vector<Sum> sums_;
};

}  // namespace

NodeNeeds write_attention(const Site& site, NodeOutput& output) {
  return AttentionWriter(site, output, kKeysForThread).with_floats();
}

NodeNeeds write_mma_attention(const Site& site, NodeOutput& output) {
  return AttentionWriter(site, output, kKeysForWarp).with_mma();
}

}  // namespace camber::codegen::gpu
