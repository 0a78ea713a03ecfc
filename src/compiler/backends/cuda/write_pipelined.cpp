// The stages are a ring in shared memory, laid out as kernels/slices.h says. While the warps multiply one, the copies
// into all the others are under way. The partial sums then take the ring's place.
#include <algorithm>

#include "compiler/backends/cuda/pipelined.h"
#include "compiler/backends/gpu/block_matmul.h"
#include "compiler/ir/access.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kRowBytes = 128;  // of a panel
constexpr int64_t kRun = 8;         // terms that one thread copies together
constexpr int64_t kRunsInRow = kSliceDepth / kRun;
constexpr int64_t kResultsAtOnce = 16;  // for each thread

class PipelineWriter {
 public:
  PipelineWriter(const Site& site, NodeOutput& output)
      : site_(site),
        output_(output),
        printer_(output.printer),
        out_(printer_.out()),
        tiling_(site.tiling),
        tile_(tiling_),
        precision_(site.scheduled.kernel->precision),
        types_(staged_types(site, precision_)),
        matmul_(site, printer_),
        warp_(unflatten(thread_of(site) / site.target.lanes, {tiling_.grid[1], tiling_.grid[0]})),
        stages_(tiling_.unroll),
        trips_(divide_up(sizes_of(site.node).depth, kSliceDepth * tile_.cluster)) {}

  NodeNeeds write() {
    const int64_t ring_bytes = std::min(stages_, trips_.bound()) * start_of(kEnd);
    const NodeNeeds needs{tile_.blocks(sizes_of(site_.node)),
                          std::max(ring_bytes, printer_.declare_scratch(DType::F32, tile_.partial_sums()))};
    out_.line("u8* const own = shared + thread / 8 * 128 + (thread % 8 ^ thread / 8 % 8) * 16;");
    const int64_t early = std::min(stages_ - 1, trips_.bound());
    const bool has_weights = loads_only_constants(site_.graph, site_.node.operands[kRight].value);
    for (int64_t slice = 0; has_weights && slice < early; ++slice) store(start_copies(kRight, slice));
    output_.await_sources(needs.blocks);
    for (int64_t slice = 0; slice < stages_ - 1; ++slice) {
      if (slice < early) store(start_copies(kLeft, slice));
      if (slice < early && !has_weights) store(start_copies(kRight, slice));
      out_.line("end_copy_group();");
    }
    const int64_t rounds = result_rounds();
    const Results results = matmul_.results(Index::axis(kOuterAxis, rounds), rounds);
    if (rounds == 1) printer_.load_all(results.values());
    out_.line("{} product;", product_type());
    out_.block("", [&] { printer_.rolled_loop(kInnerAxis, trips_, [&] { write_trip(); }); });
    out_.line("await_copies<0>();");
    share_sums();
    printer_.rolled_loop(kOuterAxis, rounds, [&] { results.store(); });
    return needs;
  }

 private:
  enum Side : uint8_t { kLeft, kRight, kEnd };

  // A vector that cannot be copied as it is, and so passes through registers.
  struct Computed {
    std::string address;
    DType type;
    std::vector<Expr> elements;
  };

  int64_t rows_of(Side side) const { return side == kLeft ? tile_.rows : tile_.columns; }

  // Within a stage.
  int64_t start_of(Side side) const {
    int64_t bytes = 0;
    for (const Side before : {kLeft, kRight}) {
      if (before < side) bytes += rows_of(before) * kSliceDepth * static_cast<int64_t>(size_of(types_[before]));
    }
    return bytes;
  }

  Index stage_of(const Index& slice) const { return slice % stages_ * start_of(kEnd); }

  std::string product_type() const {
    const std::string fragments = formatted("{}, {}", tiling_.tile[0] / kFragmentRows, tiling_.tile[1] / kFragmentColumns);
    if (precision_ == Precision::Exact)
      return formatted("Tf32Product<{}, {}, {}, {}>", fragments, tile_.rows, tile_.columns, element_type(types_[kRight]));
    return formatted("{}<{}>", uses_warpgroups(site_, tiling_, precision_) ? "WarpgroupProduct" : "Float16Product",
                     fragments);
  }

  std::vector<Computed> start_copies(Side side, const Index& slice) {
    const DType type = types_[side];
    const auto lanes = kVectorBytes / static_cast<int64_t>(size_of(type));
    const Index run = (slice * tile_.cluster + matmul_.rank()) * kRunsInRow + thread_of(site_) % kRunsInRow;
    const std::string stage = printer_.print(stage_of(slice));
    std::vector<Computed> computed;
    for (int64_t first = 0; first < rows_of(side); first += site_.launch.threads / kRunsInRow) {
      const Index row = thread_of(site_) / kRunsInRow + first;
      for (int64_t panel = 0; panel < kRun / lanes; ++panel) {
        std::vector<Expr> elements;
        for (int64_t term = panel * lanes; term < (panel + 1) * lanes; ++term)
          elements.push_back(side == kLeft ? matmul_.left(row, {run, kRun, term}) : matmul_.right({run, kRun, term}, {row}));
        const std::string address =
            formatted("own + {} + {}", stage, start_of(side) + (panel * rows_of(side) + first) * kRowBytes);
        if (const std::optional<std::string> source = printer_.print_copy_source(elements, type)) {
          out_.line("start_copy({}, {});", address, *source);
        } else {
          printer_.load_all(elements);
          computed.push_back({address, type, std::move(elements)});
        }
      }
    }
    return computed;
  }

  void store(const std::vector<Computed>& vectors) {
    for (const Computed& vector : vectors) {
      const std::string values = joined(vector.elements, ", ", [&](const Expr& element) {
        return vector.type == DType::F16 ? printer_.print_float16(element) : printer_.print(element);
      });
      out_.line("store(({}*)({}), {});", element_type(vector.type), vector.address, values);
    }
  }

  // The barrier makes this trip's stage whole, and frees the last trip's for the slice that is furthest ahead.
  void write_trip() {
    const Index slice = Index::axis(kInnerAxis, trips_);
    const Index ahead = slice + (stages_ - 1);
    out_.line("await_copies<{}>();", stages_ - 2);
    out_.line("product.publish();");
    out_.line("sync_block();");
    const auto multiply = [&] {
      const std::string left = printer_.print(stage_of(slice) + warp_[1] * (tiling_.tile[0] * kRowBytes));
      const std::string right = printer_.print(stage_of(slice) + start_of(kRight) + warp_[0] * (tiling_.tile[1] * kRowBytes));
      out_.line("product.start(shared + {}, shared + {});", left, right);
    };
    // Warpgroups multiply by themselves while their threads copy.
    const bool is_asynchronous = uses_warpgroups(site_, tiling_, precision_);
    if (is_asynchronous) multiply();
    if (trips_.bound() >= stages_) {
      printer_.when(in_range(ahead, trips_), [&] {
        std::vector<Computed> computed = start_copies(kLeft, ahead);
        std::ranges::move(start_copies(kRight, ahead), std::back_inserter(computed));
        store(computed);
      });
    }
    out_.line("end_copy_group();");
    if (!is_asynchronous) multiply();
    out_.line("product.finish();");
  }

  // Each row goes to the block that finishes it.
  void share_sums() {
    const std::string_view barrier = tile_.cluster > 1 ? "sync_cluster();" : "sync_block();";
    out_.line("{}", barrier);
    for (int64_t set = 0; set < tiling_.tile[0] / 8; ++set) {
      const Index row = warp_[1] * tiling_.tile[0] + 8 * set + thread_of(site_) % site_.target.lanes / 4;
      const Index column = warp_[0] * tiling_.tile[1] + thread_of(site_) % 4 * 2;
      std::string sums = "scratch + " + printer_.print(matmul_.partial_offset(matmul_.rank(), row % tile_.own_rows(), column));
      if (tile_.cluster > 1)
        sums = formatted("in_other_block({}, {})", sums, printer_.print(row / tile_.own_rows() - matmul_.rank()));
      sums = out_.define("auto", sums);
      for (int64_t fragment = 0; fragment < tiling_.tile[1] / kFragmentColumns; ++fragment) {
        out_.line("store({0} + {1}, product.sums[{2}][{3}][{4}], product.sums[{2}][{3}][{5}]);", sums,
                  fragment * kFragmentColumns, set / 2, fragment, set % 2 * 2, set % 2 * 2 + 1);
      }
    }
    out_.line("{}", barrier);
  }

  int64_t result_rounds() const {
    int64_t rounds = 1;
    while (tile_.own_rows() * tile_.columns > rounds * kResultsAtOnce * site_.launch.threads) rounds *= 2;
    return rounds;
  }

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const Tiling& tiling_;
  BlockTile tile_;
  Precision precision_;
  std::array<DType, 2> types_;
  BlockMatMul matmul_;
  Indices warp_;  // its place across and down
  int64_t stages_;
  Size trips_;
};

}  // namespace

NodeNeeds write_pipelined(const Site& site, NodeOutput& output) { return PipelineWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
