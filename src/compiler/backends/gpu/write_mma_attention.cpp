// Attention on the tensor cores, with operands straight from memory. The fragments' depth is ordered as in
// mma_writer.h, and their columns so that a thread loads adjacent values.
#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/attention_writer.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class MmaAttention : AttentionWriter {
 public:
  MmaAttention(const Site& site, NodeOutput& output) : AttentionWriter(site, output, kKeysForWarp) {}

  NodeNeeds write() {
    constexpr int64_t kRun = 8;
    constexpr int64_t kKeyFragments = kKeysForWarp / kFragmentColumns;
    const Index line = thread_of(site_) % site_.target.lanes / 4;
    const int64_t fragments = tile_.columns / kFragmentColumns;
    const int64_t turns = divide_up(depth_, kFragmentDepth);
    hold_fragments(kKeyFragments);
    for (int64_t sum = 0; sum < 4 * fragments; ++sum) {
      const int64_t own = sum % 2 * fragments + sum / 4;
      sums_.push_back({sum / 2 % 2, {sizes_.columns, block_[2] * 4 + quarter(), 2 * fragments, own}, own});
    }
    std::vector<Expr> queries;  // by turn, row and depth
    std::vector<Expr> keys;     // by turn, fragment and depth
    std::vector<Expr> values;   // by fragment and key
    for (int64_t turn = 0; turn < turns; ++turn) {
      const auto depth = [&](int64_t at) { return InRun(depth_, quarter() + 4 * turn, kRun, at % kRun); };
      for (int64_t at = 0; at < 2 * kRun; ++at) queries.push_back(query(rows_[at / kRun], depth(at)));
      for (int64_t at = 0; at < kKeyFragments * kRun; ++at)
        keys.push_back(key(depth(at), {sizes_.depth, (trip_ * kKeyFragments + at / kRun) * kFragmentColumns + line}));
    }
    for (int64_t fragment = 0; fragment < fragments; ++fragment) {
      for (const InRun& own : own_keys_)
        values.push_back(value(own, {sizes_.columns, block_[2] * kFragmentColumns + line, fragments, fragment}));
    }
    return write_from_registers(queries, [&] {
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
      const std::vector<std::string> p = write_weight_pairs();
      const std::vector<std::string> v = pairs_of(values);
      for (int64_t step = 0; step < 2 * fragments; ++step)
        multiply("sums", step % fragments, &p[step / fragments * 2], &v[step % fragments * 4 + step / fragments * 2]);
    });
  }

 private:
  // The lower rows' pairs lie four after the upper rows'.
  void multiply(std::string_view sums, int64_t fragment, const std::string* a, const std::string* b) {
    out_.line("multiply_tiles(*(f32(*)[4])({} + {}), {}, {}, {}, {}, {}, {});", sums, 4 * fragment, a[0], a[4], a[1],
              a[5], b[0], b[1]);
  }

  Index own_column(const Index& number) const override { return quarter() * (tile_.columns / 4) + number; }
};

}  // namespace

NodeNeeds write_mma_attention(const Site& site, NodeOutput& output) { return MmaAttention(site, output).write(); }

}  // namespace camber::codegen::gpu
