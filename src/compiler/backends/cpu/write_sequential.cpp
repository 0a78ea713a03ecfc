// The primitives whose results depend on earlier ones: scan, sort, scatter, suppress and filter. Tasks share the rows.
#include <algorithm>

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/access.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;
using Body = std::function<void()>;

int64_t floats_for(DType dtype, int64_t count) {
  return static_cast<int64_t>(divide_up(byte_size(dtype, {count}), sizeof(float)));
}

class SequentialWriter {
 public:
  SequentialWriter(const Site& site, ScalarPrinter& printer)
      : node_(site.node),
        tasks_(site.tiling.grid.count()),
        lanes_(site.target.lanes),
        printer_(printer),
        out_(printer.out()),
        first_(node_.operands[0]),
        last_axis_(static_cast<int>(node_.shape.size()) - 1),
        type_(value_type(first_.value->dtype)) {}

  int64_t scan() {
    const Reduce::Kind kind = node_.as<Scan>().kind;
    return each_row(0, [&] {
      out_.line("{} acc = {};", type_, printer_.print(identity_of(kind, first_.value->dtype)));
      loop(last_axis_, node_.shape.back(), [&] {
        out_.line("acc = {};", combination(kind, "acc", printer_.print(first_.value)));
        store_result();
      });
    });
  }

  int64_t sort() {
    const Size wanted = node_.shape.back();
    const std::string along = axis_name(last_axis_);
    return each_row(floats_for(DType::I64, 2 * wanted.bound()), [&] {
      out_.line("FirstInOrder<{}, {}> order(scratch, {});", type_, node_.as<Sort>().descending,
                printer_.print_size(wanted));
      loop(last_axis_, first_.domain.back(),
           [&] { out_.line("order.offer({}, {});", printer_.print(first_.value), along); });
      out_.line("order.finish();");
      loop(last_axis_, wanted, [&] {
        out_.line("const i64 acc = order[{}];", along);
        store_result();
      });
    });
  }

  // One task, since updates may collide. With an epilogue, the elements wait in scratch.
  int64_t scatter() {
    const DType dtype = first_.value->dtype;
    const Size size = node_.shape.count();
    const bool in_place = node_.result->op == Op::Accumulator;
    const std::string element = formatted("elements[{}]", printer_.print(dense_offset(node_.shape)));
    out_.line("{0}* const elements = ({0}*){1};", element_type(dtype), in_place ? "out" : "scratch");
    loops(node_.shape, [&] { out_.line("{} = {};", element, printer_.print(first_.value)); });
    loops(node_.operands[1].domain, [&] { write_update(size); });
    if (!in_place) {
      loops(node_.shape, [&] {
        out_.line("const {} acc = {};", type_, element);
        store_result();
      });
    }
    return in_place ? 0 : floats_for(dtype, size.bound());
  }

  // A vector of candidates at a time is tested against those that are kept, and then against its own survivors.
  int64_t suppress() {
    const Size length = node_.shape.back();
    const int64_t limit = std::clamp<int64_t>(node_.as<Suppress>().limit, 0, length.bound());
    const Operand& conflicts = node_.operands[1];
    const Index row = Index::axis(0, node_.shape[0]);
    const Index candidate = Index::axis(2, length) + Index::axis(kLaneAxis, lanes_);
    const Expr conflict = substitute(conflicts.value, {row, Index::axis(3, length), candidate});
    VectorPrinter vectors(printer_, lanes_, "lanes");
    const auto take_vector = [&] {
      out_.line("const SomeLanes lanes = {{min<long>({} - i2, kLanes)}};", printer_.print_size(length));
      out_.line("Mask alive = 0;");
      out_.block(formatted("if (count < {})", limit), [&] {
        out_.line("alive = lanes.mask() & {};", vectors.print(substitute(first_.value, {row, candidate})));
      });
      for (const Expr& part : parts_of(conflict)) {
        if (part->dtype == DType::F32 && part->uses(kLaneAxis) && !part->uses(3)) vectors.print(part);
      }
      out_.block(
          "const auto strike_out = [&](long i3) __attribute__((always_inline))",
          [&] { out_.line("alive &= ~{};", vectors.print(conflict)); }, ";");
      out_.line("for (long k = 0; k < count && any(alive); ++k) strike_out(kept[k]);");
      out_.block("for (long i1 = i2; i1 < i2 + lanes.count(); ++i1)", [&] {
        out_.line("const bool acc = alive[i1 - i2] != 0 && count < {};", limit);
        out_.line("if (acc) strike_out(kept[count++] = i1);");
        store_result();
      });
    };
    return each_row(floats_for(DType::I64, limit + 1), [&] {
      out_.line("i64* const kept = (i64*)scratch;");
      out_.line("long count = 0;");
      out_.block(formatted("for (long i2 = 0; i2 < {}; i2 += kLanes)", printer_.print_size(length)), take_vector);
    });
  }

  // Few elements hold, as a rule, so a whole run of them is first tested at once, in a loop that clang vectorises.
  int64_t filter() {
    constexpr int64_t kRun = 64;
    const std::string along = axis_name(last_axis_);
    const std::string length = printer_.print_size(first_.domain.back());
    const std::string wanted = printer_.print_size(node_.shape.back());
    const auto keep = [&](const std::string& position) {
      out_.line("const i64 acc = {};", position);
      out_.block("", [&] {
        out_.line("const long {} = count++;", along);
        store_result();
      });
    };
    const auto in_run = [&](const Body& body) {
      out_.block(formatted("for (long {0} = start; {0} < stop; ++{0})", along), body);
    };
    return each_row(0, [&] {
      out_.line("long count = 0;");
      out_.block(formatted("for (long start = 0; start < {} && count < {}; start += {})", length, wanted, kRun), [&] {
        out_.line("const long stop = min<long>(start + {}, {});", kRun, length);
        out_.line("i32 held = 0;");
        in_run([&] { out_.line("held += {};", printer_.print(first_.value)); });
        out_.line("if (held == 0) continue;");
        in_run([&] {
          // In a scope of its own, since the epilogue gives this axis another meaning.
          out_.line("bool holds;");
          out_.block("", [&] { out_.line("holds = {};", printer_.print(first_.value)); });
          out_.block(formatted("if (holds && count < {})", wanted), [&] { keep(along); });
        });
      });
      out_.block(formatted("while (count < {})", wanted), [&] { keep("-1"); });
    });
  }

 private:
  void write_update(const Size& size) {
    const std::optional<Reduce::Kind> kind = node_.as<Scatter>().kind;
    const std::string offset = printer_.print(node_.operands[1].value);
    const std::string update = printer_.print(node_.operands[2].value);
    const std::string target = formatted("elements[{}]", offset);
    out_.line("if (in_range({}, {})) {} = {};", offset, printer_.print_size(size), target,
              kind ? combination(*kind, formatted("({}){}", type_, target), update) : update);
  }

  std::string combination(Reduce::Kind kind, const std::string& total, const std::string& value) const {
    return spell(combiner_of(kind), first_.value->dtype, {total, value});
  }

  void store_result() {
    out_.line("out[{}] = {};", printer_.print(dense_offset(node_.shape)), printer_.print(node_.result));
  }

  void loop(int axis, const Size& extent, const Body& body) {
    out_.block(formatted("for (long {0} = 0; {0} < {1}; ++{0})", axis_name(axis), printer_.print_size(extent)), body);
  }

  void loops(const Sizes& extents, const Body& body, int axis = 0) {
    if (axis == std::ssize(extents)) return out_.block("", body);
    loop(axis, extents[axis], [&] { loops(extents, body, axis + 1); });
  }

  // Runs `body` for this task's rows, with every axis but the last in scope.
  int64_t each_row(int64_t scratch_floats, const Body& body) {
    const Sizes leading(node_.shape.begin(), node_.shape.end() - 1);
    out_.block(formatted("for (long row = share({0}, task, {1}); row < share({0}, task + 1, {1}); ++row)",
                         printer_.print_size(leading.count()), printer_.print_size(tasks_)),
               [&] {
                 write_position("row", leading, printer_);
                 body();
               });
    return scratch_floats;
  }

  const Node& node_;
  Size tasks_;
  int64_t lanes_;
  ScalarPrinter& printer_;
  SourceWriter& out_;
  const Operand& first_;
  int last_axis_;
  std::string_view type_;  // of the first operand
};

}  // namespace

int64_t write_scan(const Site& site, ScalarPrinter& printer) { return SequentialWriter(site, printer).scan(); }
int64_t write_sort(const Site& site, ScalarPrinter& printer) { return SequentialWriter(site, printer).sort(); }
int64_t write_scatter(const Site& site, ScalarPrinter& printer) { return SequentialWriter(site, printer).scatter(); }
int64_t write_suppress(const Site& site, ScalarPrinter& printer) { return SequentialWriter(site, printer).suppress(); }
int64_t write_filter(const Site& site, ScalarPrinter& printer) { return SequentialWriter(site, printer).filter(); }

}  // namespace camber::codegen::cpu
