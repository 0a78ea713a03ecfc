// The primitives whose results depend on earlier ones: scan, sort, scatter and suppress. Tasks share the rows.
#include <algorithm>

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
        tasks_(element_count(site.tiling.grid)),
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
    const int64_t wanted = node_.shape.back();
    const std::string along = axis_name(last_axis_);
    return each_row(floats_for(DType::I64, 2 * wanted), [&] {
      out_.line("FirstInOrder<{}, {}> order(scratch, {});", type_, node_.as<Sort>().descending, wanted);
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
    const int64_t size = element_count(node_.shape);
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
    return in_place ? 0 : floats_for(dtype, size);
  }

  int64_t suppress() {
    const int64_t length = node_.shape.back();
    const int64_t limit = std::clamp<int64_t>(node_.as<Suppress>().limit, 0, length);
    return each_row(floats_for(DType::I64, limit + 1), [&] {
      out_.line("i64* const kept = (i64*)scratch;");
      out_.line("long count = 0;");
      loop(1, length, [&] {
        out_.line("bool acc = count < {} && {};", limit, printer_.print(first_.value));
        out_.block("for (long k = 0; acc && k < count; ++k)", [&] { write_conflict_test(); });
        out_.line("if (acc) kept[count++] = i1;");
        store_result();
      });
    });
  }

 private:
  void write_update(int64_t size) {
    const std::optional<Reduce::Kind> kind = node_.as<Scatter>().kind;
    const std::string offset = printer_.print(node_.operands[1].value);
    const std::string update = printer_.print(node_.operands[2].value);
    const std::string target = formatted("elements[{}]", offset);
    out_.line("if (in_range({}, {})) {} = {};", offset, size, target,
              kind ? combination(*kind, formatted("({}){}", type_, target), update) : update);
  }

  // The candidate stays axis 1, as in the values that are in scope, so the kept one becomes axis 2.
  void write_conflict_test() {
    const Operand& conflicts = node_.operands[1];
    const Indices at = axes_of(conflicts.domain);
    out_.line("const long i2 = kept[k];");
    out_.line("acc = !{};", printer_.print(substitute(conflicts.value, {at[0], at[2], at[1]})));
  }

  std::string combination(Reduce::Kind kind, const std::string& total, const std::string& value) const {
    return spell(combiner_of(kind), first_.value->dtype, {total, value});
  }

  void store_result() {
    out_.line("out[{}] = {};", printer_.print(dense_offset(node_.shape)), printer_.print(node_.result));
  }

  void loop(int axis, int64_t extent, const Body& body) {
    out_.block(formatted("for (long {0} = 0; {0} < {1}; ++{0})", axis_name(axis), extent), body);
  }

  void loops(const Shape& extents, const Body& body, int axis = 0) {
    if (axis == std::ssize(extents)) return out_.block("", body);
    loop(axis, extents[axis], [&] { loops(extents, body, axis + 1); });
  }

  // Runs `body` for this task's rows, with every axis but the last in scope.
  int64_t each_row(int64_t scratch_floats, const Body& body) {
    const Shape leading(node_.shape.begin(), node_.shape.end() - 1);
    out_.block(formatted("for (long row = share({0}, task, {1}); row < share({0}, task + 1, {1}); ++row)",
                         element_count(leading), tasks_),
               [&] {
                 write_position("row", leading, out_);
                 body();
               });
    return scratch_floats;
  }

  const Node& node_;
  int64_t tasks_;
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

}  // namespace camber::codegen::cpu
