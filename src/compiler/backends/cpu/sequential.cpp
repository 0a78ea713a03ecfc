#include "compiler/backends/cpu/sequential.h"

#include <algorithm>

#include "compiler/backends/cpu/tiling.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;
using Body = std::function<void()>;

constexpr int64_t kWorkPerElement = 32;  // scalar code with branches, counted in multiply-adds

int64_t floats_for(DType dtype, int64_t count) {
  return static_cast<int64_t>(divide_up(byte_size(dtype, {count}), sizeof(float)));
}

class SequentialWriter {
 public:
  SequentialWriter(const Node& node, ScalarPrinter& printer)
      : node_(node),
        printer_(printer),
        out_(printer.out()),
        first_(node.operands[0]),
        last_axis_(static_cast<int>(node.shape.size()) - 1),
        type_(value_type(first_.value->dtype)) {}

  Schedule scan() {
    const Reduce::Kind kind = node_.as<Scan>().kind;
    return each_row("scan", 0, [&] {
      out_.line("{} acc = {};", type_, printer_.print(identity_of(kind, first_.value->dtype)));
      loop(last_axis_, node_.shape.back(), [&] {
        out_.line("acc = {};", combination(kind, "acc", printer_.print(first_.value)));
        store_result();
      });
    });
  }

  Schedule sort() {
    const int64_t wanted = node_.shape.back();
    const std::string along = axis_name(last_axis_);
    return each_row("sort", floats_for(DType::I64, 2 * wanted), [&] {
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
  Schedule scatter() {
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
    return {.family = "scatter", .scratch_floats = in_place ? 0 : floats_for(dtype, size), .flops = size};
  }

  Schedule suppress() {
    const int64_t length = node_.shape.back();
    const int64_t limit = std::clamp<int64_t>(node_.as<Suppress>().limit, 0, length);
    return each_row("suppress", floats_for(DType::I64, limit + 1), [&] {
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
  Schedule each_row(std::string_view family, int64_t scratch_floats, const Body& body) {
    const Shape leading(node_.shape.begin(), node_.shape.end() - 1);
    const Shape strides = strides_of(leading);
    const int64_t rows = element_count(leading);
    const int64_t elements = element_count(first_.domain);
    const int64_t tasks = std::min(rows, tasks_for(checked_multiply(elements, kWorkPerElement)));
    out_.block(formatted("for (long row = task * {0} / {1}; row < (task + 1) * {0} / {1}; ++row)", rows, tasks), [&] {
      for (int axis = 0; axis < last_axis_; ++axis) {
        out_.line("const long {} = row / {} % {};", axis_name(axis), strides[axis], leading[axis]);
      }
      body();
    });
    return {.family = family, .tasks = tasks, .scratch_floats = scratch_floats, .flops = elements};
  }

  const Node& node_;
  ScalarPrinter& printer_;
  SourceWriter& out_;
  const Operand& first_;
  int last_axis_;
  std::string_view type_;  // of the first operand
};

}  // namespace

bool is_sequential(const Node& node) {
  return node.is<Scan>() || node.is<Sort>() || node.is<Scatter>() || node.is<Suppress>();
}

Schedule write_sequential(const Node& node, ScalarPrinter& printer) {
  SequentialWriter writer(node, printer);
  if (node.is<Scan>()) return writer.scan();
  if (node.is<Sort>()) return writer.sort();
  return node.is<Scatter>() ? writer.scatter() : writer.suppress();
}

}  // namespace camber::codegen
