// The primitives whose results depend on an order.
#include <algorithm>

#include "compiler/backends/gpu/spelling.h"
#include "compiler/backends/gpu/writers.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class SequentialWriter {
 public:
  SequentialWriter(const Site& site, NodeOutput& output)
      : node_(site.node),
        site_(site),
        output_(output),
        printer_(output.printer),
        out_(printer_.out()),
        first_(node_.operands[0]),
        type_(first_.value->dtype),
        threads_(site.launch.threads),
        thread_(thread_of(site)) {}

  // A thread for each row.
  NodeNeeds scan() {
    const Sizes leading(node_.shape.begin(), node_.shape.end() - 1);
    const Reduce::Kind kind = node_.as<Scan>().kind;
    return for_each_of(leading, [&](Indices position) {
      out_.line("{} acc = {};", value_type(type_), printer_.print(identity_of(kind, type_)));
      position.push_back(Index::axis(kInnerAxis, node_.shape.back()));
      printer_.loop(kInnerAxis, node_.shape.back(), [&] {
        out_.line("acc = {};", spell_for_gpu(combiner_of(kind), type_, {"acc", print(first_.value, position)}));
        store(position, print(node_.result, position));
      });
    });
  }

  // A thread for each element counts those that come before it, until there are too many for it to be wanted. Long
  // rows are left to passes::merge_long_sorts.
  NodeNeeds sort() {
    const Size length = first_.domain.back();
    const Size wanted = node_.shape.back();
    return for_each_of(first_.domain, [&](Indices position) {
      const std::string own = print(first_.value, position);
      out_.line("const i64 acc = {};", printer_.print(position.back()));
      out_.line("int outer = 0;");
      const std::string is_wanted = "outer < " + printer_.print_size(wanted);
      position.back() = Index::axis(kInnerAxis, length);
      const auto count_one = [&] {
        std::array keys = {print(first_.value, position), own};
        if (node_.as<Sort>().descending) std::swap(keys[0], keys[1]);
        out_.line("outer += {} || (!{} && {} < acc);", spell_sorts_lower(keys[0], keys[1]),
                  spell_sorts_lower(keys[1], keys[0]), printer_.print(position.back()));
      };
      printer_.loop(kInnerAxis, length, count_one, is_wanted);
      position.back() = Index::axis(kOuterAxis, wanted);
      out_.block(formatted("if ({})", is_wanted), [&] { store(position, print(node_.result, position)); });
    });
  }

  // A thread for each element finds its own updates, which passes::sort_scatters has put in order.
  NodeNeeds scatter() {
    const Size count = node_.operands[1].domain[0];
    const Indices update = {Index::axis(kInnerAxis, count)};
    const std::optional<Reduce::Kind> kind = node_.as<Scatter>().kind;
    return for_each_of(node_.shape, [&](const Indices& position) {
      const std::string own = out_.define("long", printer_.print(flatten(position, node_.shape)));
      const std::string end = printer_.print_size(count);
      out_.line("{} acc = {};", value_type(type_), print(first_.value, position));
      out_.line("long first = 0;");
      out_.block(formatted("for (long last = {}; first < last;)", end), [&] {
        out_.line("const long inner = (first + last) / 2;");
        out_.line("if ({} < {}) first = inner + 1; else last = inner;", print(node_.operands[1].value, update), own);
      });
      out_.block(formatted("for (long inner = first; inner < {}; ++inner)", end), [&] {
        out_.line("if ({} != {}) break;", print(node_.operands[1].value, update), own);
        const std::string value = print(node_.operands[2].value, update);
        out_.line("acc = {};", kind ? spell_for_gpu(combiner_of(*kind), type_, {"acc", value}) : value);
      });
      store(position, print(node_.result, position));
    });
  }

  // A block for each row, or without shared memory its first thread. Each candidate that is kept strikes out the later
  // ones that it conflicts with.
  NodeNeeds suppress() {
    const Size rows = node_.shape[0];
    const Size length = node_.shape[1];
    const int64_t limit = std::clamp<int64_t>(node_.as<Suppress>().limit, 0, length.bound());
    const Index row = Index::axis(kBlockAxis, rows);
    const Index kept = Index::axis(kInnerAxis, length);
    const bool is_alone = site_.target.shared_bytes == 0;
    const auto for_each_column = [&](const std::function<void(const Index&)>& body) {
      share_out(length, is_alone ? Index() : thread_, is_alone ? 1 : threads_, body);
    };
    const auto strike_out = [&](const Index& later) {
      const std::string is_later = formatted("{} > {}", printer_.print(later), printer_.print(kept));
      out_.block(formatted("if ({} && out0[{}])", is_later, printer_.print(row * length + later)), [&] {
        out_.block(formatted("if (count == {} || {})", limit, print(node_.operands[1].value, {row, kept, later})),
                   [&] { store({row, later}, "0"); });
      });
    };
    const auto consider = [&] {
      if (!is_alone) out_.line("sync_block();");
      out_.block(formatted("if (out0[{}])", printer_.print(row * length + kept)), [&] {
        out_.line("++count;");
        for_each_column(strike_out);
      });
    };
    output_.await_sources(rows);
    printer_.when(in_range(thread_, is_alone ? 1 : threads_), [&] {
      for_each_column(
          [&](const Index& column) { store({row, column}, limit > 0 ? print(first_.value, {row, column}) : "0"); });
      out_.line("long count = 0;");
      printer_.loop(kInnerAxis, length, consider, formatted("count < {}", limit));
    });
    return {.blocks = rows};
  }

  // A block for each row, or without shared memory its first thread. Each thread counts what holds in its own stretch,
  // and so learns where its positions go.
  NodeNeeds filter() {
    const Sizes rows = node_.shape.between(0, -1);
    const Size wanted = node_.shape.back();
    const int64_t threads = site_.target.shared_bytes == 0 ? 1 : threads_;
    const Size length = first_.domain.back();
    const Size stretch = divide_up(length, threads);
    const Index place = thread_ * stretch + Index::axis(kInnerAxis, stretch);
    const auto at = [&](const Index& last) {
      Indices position = unflatten(Index::axis(kBlockAxis, rows.count()), rows);
      position.push_back(last);
      return position;
    };
    const auto where_it_holds = [&](const std::function<void()>& body) {
      printer_.loop(kInnerAxis, stretch, [&] {
        printer_.when(in_range(place, length),
                      [&] { out_.block(formatted("if ({})", print(first_.value, at(clamp(place, length)))), body); });
      });
    };
    const NodeNeeds needs{rows.count(), threads > 1 ? printer_.declare_scratch(DType::I64, threads) : 0};
    output_.await_sources(needs.blocks);
    const std::string is_wanted = "outer < " + printer_.print_size(wanted);
    out_.line("long outer = 0;");
    out_.line("long total = 0;");
    if (threads > 1) {
      where_it_holds([&] { out_.line("++outer;"); });
      out_.line("scratch[thread] = outer;");
      out_.line("sync_block();");
      out_.block(formatted("for (int k = 0; k < {}; ++k)", threads), [&] {
        out_.line("if (k == thread) outer = total;");
        out_.line("total += scratch[k];");
      });
    }
    const Indices next = at(Index::axis(kOuterAxis, wanted));
    printer_.when(in_range(thread_, threads), [&] {
      where_it_holds([&] {
        out_.block(formatted("if ({})", is_wanted), [&] { store(next, printer_.print(place)); });
        out_.line("++outer;");
      });
      out_.block(
          formatted("for (outer = {}; {}; outer += {})", threads > 1 ? "total + thread" : "outer", is_wanted, threads),
          [&] { store(next, "-1"); });
    });
    return needs;
  }

 private:
  std::string print(const Expr& expr, const Indices& position) {
    return printer_.print(printer_.prepared(substitute(expr, position)));
  }

  void store(const Indices& position, const std::string& value) {
    printer_.store(site_.scheduled.id, std::array{Assignment{flatten(position, node_.shape), value}});
  }

  // Gives each position of `shape` to a thread.
  NodeNeeds for_each_of(const Sizes& shape, const std::function<void(Indices)>& body) {
    const Size count = shape.count();
    const Size blocks = divide_up(count, threads_);
    const Index number = Index::axis(kBlockAxis, blocks) * threads_ + thread_;
    output_.await_sources(blocks);
    printer_.when(in_range(number, count), [&] { body(unflatten(clamp(number, count), shape)); });
    return {.blocks = blocks};
  }

  // Deals the numbers below `count` to `threads` threads in turn.
  void share_out(const Size& count, const Index& own, int64_t threads, const std::function<void(const Index&)>& body) {
    const Size turns = divide_up(count, threads);
    const Index number = Index::axis(kOuterAxis, turns) * threads + own;
    printer_.loop(kOuterAxis, turns,
                  [&] { printer_.when(in_range(number, count), [&] { body(clamp(number, count)); }); });
  }

  const Node& node_;
  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const Operand& first_;
  DType type_;  // of the first operand
  int64_t threads_;
  Index thread_;
};

}  // namespace

NodeNeeds write_scan(const Site& site, NodeOutput& output) { return SequentialWriter(site, output).scan(); }
NodeNeeds write_sort(const Site& site, NodeOutput& output) { return SequentialWriter(site, output).sort(); }
NodeNeeds write_scatter(const Site& site, NodeOutput& output) { return SequentialWriter(site, output).scatter(); }
NodeNeeds write_suppress(const Site& site, NodeOutput& output) { return SequentialWriter(site, output).suppress(); }
NodeNeeds write_filter(const Site& site, NodeOutput& output) { return SequentialWriter(site, output).filter(); }

}  // namespace camber::codegen::gpu
