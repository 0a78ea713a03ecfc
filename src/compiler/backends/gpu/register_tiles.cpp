#include <algorithm>
#include <cmath>

#include "compiler/backends/gpu/families.h"
#include "compiler/backends/gpu/spelling.h"
#include "compiler/backends/gpu/tiling.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

// More partial sums than this are first folded to half as many, by that many threads.
constexpr int64_t kMaxSumsAtOnce = 32;

Expr both(const Expr& a, const Expr& b) { return apply(Op::And, {a, b}); }

class TileWriter {
 public:
  TileWriter(const Contraction& contraction, Stage& stage)
      : contraction_(contraction),
        stage_(stage),
        printer_(stage.printer),
        out_(printer_.out()),
        tiling_(choose_tiling(printer_.graph(), contraction, printer_.storage_of(stage.target), stage.gpu)),
        tiles_(count_pieces(contraction.shape, tiling_.tile)),
        chunks_(count_pieces(contraction.depth, tiling_.chunk)),
        tile_size_(element_count(tiling_.tile)),
        slots_(stage_.gpu.threads / tiling_.splits),
        batches_(divide_up(element_count(tiles_), slots_)),
        steps_(divide_up(element_count(chunks_), tiling_.splits * tiling_.unroll)),
        slot_(tiling_.splits_are_neighbours ? stage_.gpu.thread() / tiling_.splits : stage_.gpu.thread() % slots_),
        split_(tiling_.splits_are_neighbours ? stage_.gpu.thread() % tiling_.splits : stage_.gpu.thread() / slots_) {}

  StageNeeds write() {
    StageNeeds needs{.family = tiling_.family, .blocks = is_band() ? contraction_.bands : batches_};
    if (tiling_.splits > 1) {
      needs.scratch_bytes = printer_.declare_scratch(sum_type(), tile_size_ * partials_pitch());
    }
    const int64_t rounds = is_band() ? batches_ : 1;
    ensure(rounds == 1 || tiling_.splits == 1, "partial sums are used once");
    const Results results = tiling_.splits > 1 ? shared_results() : own_results();
    const std::vector<Expr> factors = own_factors();
    stage_.phase([&] {
      if (rounds == 1 && steps_ == 1) printer_.load_constants(factors);
      if (rounds == 1) printer_.load_constants(results.values());
      stage_.await_sources(needs.blocks);
      printer_.loop(kOuterAxis, rounds, [&] {
        if (!factors.empty()) write_sums(factors, results);
        if (tiling_.splits == 1) return results.store();
        write_partials([](int64_t within) { return formatted("acc[{}]", within); });
      });
    });
    if (sums_left() < tiling_.splits) stage_.phase([&] { fold_partials(); });
    if (tiling_.splits > 1) stage_.phase([&] { results.store(); });
    return needs;
  }

 private:
  struct Element {
    Indices position;
    Expr live;
  };

  bool is_band() const { return contraction_.bands > 0; }
  DType sum_type() const { return contraction_.factors.empty() ? DType::F32 : contraction_.factors[0]->dtype; }

  Indices tile_numbered(const Index& number) const {
    if (tiling_.strip == 0) return unflatten(number, tiles_);
    Shape order = tiles_;
    order.back() = tiling_.strip;
    order.insert(order.begin(), tiles_.back() / tiling_.strip);
    Indices digits = unflatten(number, order);
    digits.back() = digits.front() * tiling_.strip + digits.back();
    return {digits.begin() + 1, digits.end()};
  }

  // One result of the tile in one of the block's slots. Threads past the end repeat the last results.
  Element element(const Index& slot, const Index& within) const {
    const Index number = Index::axis(is_band() ? kOuterAxis : kBlockAxis, batches_) * slots_ + slot;
    Element found{tile_numbered(clamp(number, element_count(tiles_))), in_range(number, element_count(tiles_))};
    const Indices offsets = unflatten(within, tiling_.tile);
    for (size_t axis = 0; axis < offsets.size(); ++axis) {
      const Index place = found.position[axis] * tiling_.tile[axis] + offsets[axis];
      found.position[axis] = clamp(place, contraction_.shape[axis]);
      found.live = both(found.live, in_range(place, contraction_.shape[axis]));
    }
    return found;
  }

  // The factors of one step's terms: by chunk, then term, then result. Chunks past the end give the identity.
  std::vector<Expr> own_factors() const {
    std::vector<Expr> factors;
    if (contraction_.factors.empty()) return factors;
    std::vector<Indices> positions;
    for (int64_t within = 0; within < tile_size_; ++within) positions.push_back(element(slot_, within).position);
    const Expr identity = identity_of(contraction_.kind, sum_type());
    for (int64_t turn = 0; turn < tiling_.unroll; ++turn) {
      const Index number = (Index::axis(kInnerAxis, steps_) * tiling_.unroll + turn) * tiling_.splits + split_;
      const Expr live = in_range(number, element_count(chunks_));
      const Indices chunk = unflatten(clamp(number, element_count(chunks_)), chunks_);
      for (int64_t term = 0; term < element_count(tiling_.chunk); ++term) {
        Indices depth = unflatten(term, tiling_.chunk);
        for (size_t axis = 0; axis < depth.size(); ++axis)
          depth[axis] = chunk[axis] * tiling_.chunk[axis] + depth[axis];
        for (const Indices& position : positions) {
          const Indices axes = contraction_.at(position, depth);
          for (const Expr& factor : contraction_.factors) {
            factors.push_back(printer_.prepared(select(live, substitute(factor, axes), identity)));
          }
        }
      }
    }
    return factors;
  }

  void write_sums(const std::vector<Expr>& factors, const Results& results) {
    const std::string identity = printer_.print(identity_of(contraction_.kind, sum_type()));
    out_.line("{} acc[] = {{{}}};", value_type(sum_type()), joined(std::vector(tile_size_, identity)));
    const int64_t run = steps_in_run();
    if (run < steps_) out_.line("f32 earlier[{}] = {{0}};", tile_size_);
    if (steps_ == 1) printer_.load_all(factors);
    printer_.load_all(results.values());
    printer_.rolled_loop(kInnerAxis, steps_, [&] {
      printer_.load_all(factors);
      const size_t arity = contraction_.factors.size();
      for (size_t term = 0; term < factors.size() / arity; ++term) {
        const std::string sum = formatted("acc[{}]", term % tile_size_);
        const std::string first = printer_.print(factors[term * arity]);
        out_.line("{} = {};", sum,
                  arity == 2 ? formatted("multiply_add({}, {}, {})", first, printer_.print(factors[2 * term + 1]), sum)
                             : spell_for_gpu(combiner_of(contraction_.kind), sum_type(), {sum, first}));
      }
      if (run < steps_) printer_.when(in_range(Index::axis(kInnerAxis, steps_) % run, 1), [&] { end_run(); });
    });
    if (run == steps_) return;
    for (int64_t within = 0; within < tile_size_; ++within) out_.line("acc[{0}] += earlier[{0}];", within);
  }

  // A long sum is taken in runs, about as many as each has terms.
  int64_t steps_in_run() const {
    const int64_t terms = element_count(contraction_.depth) / tiling_.splits;
    if (contraction_.kind != Reduce::Kind::Sum || sum_type() != DType::F32 || terms <= kMaxPlainSum) return steps_;
    return std::max<int64_t>(steps_ / std::llround(std::sqrt(terms)), 1);
  }

  void end_run() {
    for (int64_t within = 0; within < tile_size_; ++within) {
      out_.line("earlier[{0}] += acc[{0}]; acc[{0}] = 0;", within);
    }
  }

  Results own_results() const {
    Results results(contraction_, stage_);
    for (int64_t within = 0; within < tile_size_; ++within) {
      const Element own = element(slot_, within);
      results.add(own.position, own.live, load(kAccumulatorLanes, sum_type(), within));
    }
    return results;
  }

  // The padding keeps the threads that write or read together in different banks.
  int64_t partials_pitch() const { return stage_.gpu.threads + (tiling_.splits_are_neighbours ? slots_ : 8); }
  Index partial_offset(const Index& slot, const Index& within, const Index& split) const {
    const Index place = tiling_.splits_are_neighbours ? slot * (tiling_.splits + 1) + split : split * slots_ + slot;
    return within * partials_pitch() + place;
  }

  int64_t sums_left() const { return tiling_.splits > kMaxSumsAtOnce ? kMaxSumsAtOnce / 2 : tiling_.splits; }

  // As a tree, which is both quicker and more accurate than in order.
  Expr total(const Index& slot, const Index& within, const Index& first, int64_t count, int64_t stride) const {
    if (count == 1) return load(kScratch, sum_type(), partial_offset(slot, within, first));
    return apply(combiner_of(contraction_.kind), {total(slot, within, first, count / 2, stride),
                                                  total(slot, within, first + count / 2 * stride, count / 2, stride)});
  }

  void write_partials(const std::function<std::string(int64_t within)>& value) {
    std::vector<Assignment> sums;
    for (int64_t within = 0; within < tile_size_; ++within) {
      sums.push_back({partial_offset(slot_, within, split_), value(within)});
    }
    printer_.store(kScratch, sums);
  }

  void fold_partials() {
    printer_.when(in_range(split_, sums_left()), [&] {
      write_partials([&](int64_t within) {
        return printer_.print(total(slot_, within, split_, tiling_.splits / sums_left(), sums_left()));
      });
    });
  }

  // The block's results are dealt out afresh, so that all its threads share the epilogue.
  Results shared_results() const {
    Results results(contraction_, stage_);
    const int64_t count = slots_ * tile_size_;
    const int64_t width = tiling_.tile.back();
    for (int64_t first = 0; first < count; first += stage_.gpu.threads) {
      const Index number = stage_.gpu.thread() + first;
      const Indices digits = unflatten(clamp(number, count), {tile_size_ / width, slots_, width});
      const Index within = digits[0] * width + digits[2];
      const Element shared = element(digits[1], within);
      results.add(shared.position, both(in_range(number, count), shared.live),
                  total(digits[1], within, 0, sums_left(), 1));
    }
    return results;
  }

  const Contraction& contraction_;
  Stage& stage_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  Tiling tiling_;
  Shape tiles_;
  Shape chunks_;
  int64_t tile_size_;
  int64_t slots_;    // tiles that a block takes at once
  int64_t batches_;  // of that many tiles: one for each block, or for each round of a band's block
  int64_t steps_;    // of the loop over the depth
  Index slot_;
  Index split_;
};

}  // namespace

StageNeeds write_register_tiles(const Contraction& contraction, Stage& stage) {
  return TileWriter(contraction, stage).write();
}

}  // namespace camber::codegen
