#include <algorithm>
#include <cmath>

#include "compiler/backends/gpu/spelling.h"
#include "compiler/backends/gpu/writers.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

// More partial sums than this are first folded to half as many, by that many threads.
constexpr int64_t kMaxSumsAtOnce = 32;

class TileWriter {
 public:
  TileWriter(const Site& site, NodeOutput& output)
      : form_(site.form()),
        site_(site),
        output_(output),
        printer_(output.printer),
        out_(printer_.out()),
        tiling_(site.tiling),
        empty_(partial_of(form_.kind, identity_of(form_.kind, sum_type()), literal(DType::Bool, 0))),
        tiles_(count_pieces(form_.shape, tiling_.tile)),
        chunks_(count_pieces(form_.depth, tiling_.chunk)),
        tile_size_(element_count(tiling_.tile)),
        slots_(site_.launch.threads / tiling_.splits),
        batches_(divide_up(tiles_.count(), slots_)),
        trips_(divide_up(chunks_.count(), tiling_.splits * tiling_.unroll)),
        slot_(tiling_.splits_are_adjacent ? thread_of(site_) / tiling_.splits : thread_of(site_) % slots_),
        split_(tiling_.splits_are_adjacent ? thread_of(site_) % tiling_.splits : thread_of(site_) / slots_),
        lanes_(tiling_.splits_are_adjacent && site.target.has(kShuffles) && sum_type() == DType::F32
                   ? std::min(tiling_.splits, site.target.lanes)
                   : 1),
        parts_(tiling_.splits / lanes_) {}

  void load_constants() {
    if (form_.factors.empty() && batches_ == 1) printer_.load_constants(own_results().values());
  }

  NodeNeeds write() {
    NodeNeeds needs{.blocks = is_band() ? Size(form_.bands) : batches_};
    if (parts_ > 1) {
      needs.scratch_bytes = printer_.declare_scratch(sum_type(), sum_count() * partials_pitch());
    }
    const Size rounds = is_band() ? batches_ : Size(1);
    ensure(rounds == 1 || parts_ == 1, "partial sums are used once");
    const Results results = parts_ > 1 ? shared_results() : own_results();
    const std::vector<Expr> factors = own_factors();
    output_.phase([&] {
      if (rounds == 1 && trips_ == 1) printer_.load_constants(factors);
      if (rounds == 1) printer_.load_constants(results.values());
      output_.await_sources(needs.blocks);
      printer_.loop(kOuterAxis, rounds, [&] {
        if (!factors.empty()) write_sums(factors, results);
        for (int64_t within = 0; lanes_ > 1 && within < tile_size_; ++within) merge_lanes(within);
        if (parts_ == 1) return results.store();
        printer_.when(is_first_lane(), [&] { write_partials([](int64_t sum) { return formatted("acc[{}]", sum); }); });
      });
    });
    if (sums_left() < parts_) output_.phase([&] { fold_partials(); });
    if (parts_ > 1) output_.phase([&] { results.store(); });
    return needs;
  }

 private:
  struct Element {
    Indices position;
    Expr live;
  };

  bool is_band() const { return form_.bands > 0; }
  DType sum_type() const { return form_.factors.empty() ? DType::F32 : form_.factors[0]->dtype; }

  // A thread's sums lie value by value, each for the whole tile.
  int64_t sum_count() const { return tile_size_ * std::ssize(empty_); }

  Partial partial_at(int64_t first_sum) const {
    Partial partial;
    for (int64_t sum = 0; sum < sum_count(); sum += tile_size_)
      partial.push_back(load(kAccumulatorLanes, sum_type(), first_sum + sum));
    return partial;
  }

  // In a scope of its own, so that no later statement takes the old sums for the new.
  void assign(int64_t first_sum, const Partial& partial) {
    out_.block("", [&] {
      std::vector<std::string> values;
      for (const Expr& value : partial) values.push_back(printer_.print(value));
      for (size_t number = 0; number < values.size(); ++number)
        out_.line("acc[{}] = {};", first_sum + number * tile_size_, values[number]);
    });
  }

  Index chunk_number(int64_t turn) const {
    return (Index::axis(kInnerAxis, trips_) * tiling_.unroll + turn) * tiling_.splits + split_;
  }

  Indices tile_numbered(const Index& number) const {
    if (tiling_.strip == 0) return unflatten(number, tiles_);
    Sizes order = tiles_;
    order.back() = tiling_.strip;
    order.insert(order.begin(), tiles_.back() / tiling_.strip);
    Indices digits = unflatten(number, order);
    digits.back() = digits.front() * tiling_.strip + digits.back();
    return {digits.begin() + 1, digits.end()};
  }

  // One result of the tile in one of the block's slots. Threads past the end repeat the last results.
  Element element(const Index& slot, const Index& within) const {
    const Index number = Index::axis(is_band() ? kOuterAxis : kBlockAxis, batches_) * slots_ + slot;
    Element found{tile_numbered(clamp(number, tiles_.count())), in_range(number, tiles_.count())};
    const Indices offsets = unflatten(within, tiling_.tile);
    for (size_t axis = 0; axis < offsets.size(); ++axis) {
      const Index place = found.position[axis] * tiling_.tile[axis] + offsets[axis];
      found.position[axis] = clamp(place, form_.shape[axis]);
      found.live = both(found.live, in_range(place, form_.shape[axis]));
    }
    return found;
  }

  // The factors of one trip's terms: by chunk, then term, then result. Chunks past the end give the identity.
  std::vector<Expr> own_factors() const {
    std::vector<Expr> factors;
    if (form_.factors.empty()) return factors;
    std::vector<Indices> positions;
    for (int64_t within = 0; within < tile_size_; ++within) positions.push_back(element(slot_, within).position);
    const Expr identity = identity_of(form_.kind, sum_type());
    for (int64_t turn = 0; turn < tiling_.unroll; ++turn) {
      const Index number = chunk_number(turn);
      const Expr live = in_range(number, chunks_.count());
      const Indices chunk = unflatten(clamp(number, chunks_.count()), chunks_);
      for (int64_t term = 0; term < element_count(tiling_.chunk); ++term) {
        Indices depth = unflatten(term, tiling_.chunk);
        for (size_t axis = 0; axis < depth.size(); ++axis)
          depth[axis] = chunk[axis] * tiling_.chunk[axis] + depth[axis];
        for (const Indices& position : positions) {
          const Indices axes = form_.at(position, depth);
          for (const Expr& factor : form_.factors) {
            factors.push_back(printer_.prepared(select(live, substitute(factor, axes), identity)));
          }
        }
      }
    }
    return factors;
  }

  // A long sum is taken in runs, about as many as each has terms. The totals of the earlier ones follow the sums.
  void write_sums(const std::vector<Expr>& factors, const Results& results) {
    const int64_t run = trips_in_run();
    std::vector<std::string> starts;
    for (int64_t sum = 0; sum < sum_count() * (run < trips_.bound() ? 2 : 1); ++sum)
      starts.push_back(printer_.print(empty_[sum % sum_count() / tile_size_]));
    out_.line("{} acc[] = {{{}}};", value_type(sum_type()), joined(starts));
    if (trips_ == 1) printer_.load_all(factors);
    printer_.load_all(results.values());
    printer_.rolled_loop(kInnerAxis, trips_, [&] {
      printer_.load_all(factors);
      has_two_values(form_.kind) ? merge_terms(factors) : add_terms(factors);
      if (run < trips_.bound())
        printer_.when(in_range(Index::axis(kInnerAxis, trips_) % run, 1), [&] { move_sums(0, sum_count()); });
    });
    if (run < trips_.bound()) move_sums(sum_count(), 0);
  }

  void add_terms(const std::vector<Expr>& factors) {
    const size_t arity = form_.factors.size();
    for (size_t term = 0; term < factors.size() / arity; ++term) {
      const std::string sum = formatted("acc[{}]", term % tile_size_);
      const std::string first = printer_.print(factors[term * arity]);
      out_.line("{} = {};", sum,
                arity == 2 ? formatted("multiply_add({}, {}, {})", first, printer_.print(factors[2 * term + 1]), sum)
                           : spell_for_gpu(combiner_of(form_.kind), sum_type(), {sum, first}));
    }
  }

  void merge_terms(const std::vector<Expr>& terms) {
    const int64_t terms_in_turn = element_count(tiling_.chunk) * tile_size_;
    for (int64_t within = 0; within < tile_size_; ++within) {
      std::vector<Partial> partials = {partial_at(within)};
      for (int64_t term = within; term < std::ssize(terms); term += tile_size_)
        partials.push_back(
            partial_of(form_.kind, terms[term], in_range(chunk_number(term / terms_in_turn), chunks_.count())));
      assign(within, merged(form_.kind, std::span(partials).subspan(trips_ == 1 ? 1 : 0)));
    }
  }

  int64_t trips_in_run() const {
    const int64_t terms = form_.depth.count().bound() / tiling_.splits;
    const bool adds = combiner_of(form_.kind) == Op::Add || has_two_values(form_.kind);
    if (!adds || sum_type() != DType::F32 || terms <= kMaxPlainSum) return trips_.bound();
    return std::max<int64_t>(trips_.bound() / std::llround(std::sqrt(terms)), 1);
  }

  void move_sums(int64_t from, int64_t to) {
    for (int64_t within = 0; within < tile_size_; ++within) {
      assign(to + within, merged(form_.kind, std::array{partial_at(to + within), partial_at(from + within)}));
      assign(from + within, empty_);
    }
  }

  Expr is_first_lane() const { return in_range(split_ % lanes_, 1); }

  // Each value that the lanes have folded gets a register of its own.
  void merge_lanes(int64_t within) {
    out_.block("", [&] {
      const Partial own = partial_at(within);
      out_.line("f32 spare[4];");
      if (form_.kind == Reduce::Kind::Moments)
        out_.line("spare[0] = exchange({}, thread % {});", printer_.print(own[0]), lanes_);
      int64_t count = 0;
      const auto fold = [&](Op op, const std::function<Expr(const Partial&)>& value) {
        std::string all = printer_.print(value(own));
        for (int64_t distance = 1; distance < lanes_; distance *= 2) {
          const std::string other = out_.define("f32", formatted("exchange({}, {})", all, distance));
          all = out_.define("f32", spell_for_gpu(op, DType::F32, {all, other}));
        }
        out_.line("spare[{}] = {};", ++count, all);
        return spare(count);
      };
      assign(within, merged(form_.kind, spare(0), fold));
    });
  }

  Results own_results() const {
    Results results(form_, site_.scheduled.id, printer_);
    for (int64_t within = 0; within < tile_size_; ++within) {
      const Element own = element(slot_, within);
      results.add(own.position, both(own.live, is_first_lane()), partial_at(within));
    }
    return results;
  }

  // The padding keeps the threads that write or read together in different banks.
  int64_t partials_pitch() const { return parts_ * slots_ + (tiling_.splits_are_adjacent ? slots_ : 8); }
  Index partial_offset(const Index& slot, const Index& within, const Index& split) const {
    const Index place = tiling_.splits_are_adjacent ? slot * (parts_ + 1) + split : split * slots_ + slot;
    return within * partials_pitch() + place;
  }

  int64_t sums_left() const { return parts_ > kMaxSumsAtOnce ? kMaxSumsAtOnce / 2 : parts_; }

  Partial total(const Index& slot, const Index& within, const Index& first, int64_t count, int64_t stride) const {
    std::vector<Partial> partials(count);
    for (int64_t number = 0; number < count; ++number) {
      for (int64_t sum = 0; sum < sum_count(); sum += tile_size_)
        partials[number].push_back(
            load(kScratch, sum_type(), partial_offset(slot, within + sum, first + number * stride)));
    }
    return merged(form_.kind, partials);
  }

  void write_partials(const std::function<std::string(int64_t sum)>& value) {
    std::vector<Assignment> sums;
    for (int64_t sum = 0; sum < sum_count(); ++sum)
      sums.push_back({partial_offset(slot_, sum, split_ / lanes_), value(sum)});
    printer_.store(kScratch, sums);
  }

  void fold_partials() {
    printer_.when(in_range(split_, sums_left()), [&] {
      write_partials([&](int64_t sum) {
        return printer_.print(
            total(slot_, sum % tile_size_, split_, parts_ / sums_left(), sums_left())[sum / tile_size_]);
      });
    });
  }

  // The block's results are dealt out afresh, so that all its threads share the epilogue.
  Results shared_results() const {
    Results results(form_, site_.scheduled.id, printer_);
    const int64_t count = slots_ * tile_size_;
    const int64_t width = tiling_.tile.back();
    for (int64_t first = 0; first < count; first += site_.launch.threads) {
      const Index number = thread_of(site_) + first;
      const Indices digits = unflatten(clamp(number, count), {tile_size_ / width, slots_, width});
      const Index within = digits[0] * width + digits[2];
      const Element shared = element(digits[1], within);
      results.add(shared.position, both(in_range(number, count), shared.live),
                  total(digits[1], within, 0, sums_left(), 1));
    }
    return results;
  }

  const LoopForm& form_;
  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const Tiling& tiling_;
  Partial empty_;
  Sizes tiles_;
  Sizes chunks_;
  int64_t tile_size_;
  int64_t slots_;  // tiles that a block takes at once
  Size batches_;   // of that many tiles: one for each block, or for each round of a band's block
  Size trips_;     // of the loop over the depth
  Index slot_;
  Index split_;
  int64_t lanes_;  // the splits of a tile that merge their sums within a warp
  int64_t parts_;  // the sums of a tile that then pass through shared memory
};

}  // namespace

NodeNeeds write_register_tiles(const Site& site, NodeOutput& output) { return TileWriter(site, output).write(); }

void load_constants_of_map(const Site& site, NodeOutput& output) { TileWriter(site, output).load_constants(); }

}  // namespace camber::codegen::gpu
