// Attention in float32, with operands straight from memory.
#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/attention_writer.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class FloatAttention : AttentionWriter {
 public:
  FloatAttention(const Site& site, NodeOutput& output) : AttentionWriter(site, output, kKeysForThread) {}

  // A few lanes take as many queries. Each holds its share of their depth and of their columns, in turns of four.
  NodeNeeds write() {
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
    return write_from_registers(queries, [&] {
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

 private:
  // The thread whose number differs from this one's in the bits of `distance`.
  Index thread_at(int64_t distance) const {
    Index other = thread_of(site_);
    for (int64_t bit = 1; bit <= distance; bit *= 2) {
      if ((distance & bit) != 0) other = other + bit - thread_of(site_) / bit % 2 * (2 * bit);
    }
    return other;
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
};

}  // namespace

NodeNeeds write_attention(const Site& site, NodeOutput& output) { return FloatAttention(site, output).write(); }

}  // namespace camber::codegen::gpu
