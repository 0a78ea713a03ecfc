#include "compiler/backends/cpu/kernel_writer.h"

#include "artifact/kernel_abi.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/schedule/row_fusion.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

constexpr int64_t kAlignment = abi::kAlignment;

void write_rounds(std::string_view name, const std::vector<Round>& rounds, SourceWriter& out) {
  const auto spell = [](const Rows& rows) { return formatted("{{{}, {}, {}}}", rows.held, rows.first, rows.end); };
  const auto body = [&] {
    for (const Round& round : rounds) out.line("{{{}}},", joined(round, ", ", spell));
  };
  out.block(formatted("static constexpr Rows {}[][{}] =", name, rounds.front().size()), body, ";");
}

// Writes a function for each node, and an entry point that calls them. clang heeds __restrict only on parameters.
class KernelWriter {
 public:
  KernelWriter(const Schedule& schedule, const ScheduledLaunch& launch)
      : schedule_(schedule), graph_(*schedule.graph), launch_(launch), group_(launch.groups.front()) {}

  KernelCode write() {
    pointer_to(group_.nodes.back().id);
    for (const ScheduledNode& node : group_.nodes) add_function(node);
    SourceWriter entry(1);
    entry.line("void* const* buffers = arguments->buffers;");
    if (group_.band_rows > 0) {
      write_bands_of_rows(entry);
    } else if (group_.bands > 0) {
      write_walk(entry);
    } else {
      entry.line("{}, task, arguments->follows, (f32*)scratch, arguments->host);", calls_[0]);
    }
    code_.symbol = formatted("{}_{}", group_.nodes.size() > 1 ? "fused" : group_.nodes[0].kernel->name,
                             Fingerprint::of(bytes_of(functions_ + entry.text())).hex());
    code_.source = formatted(
        "namespace {{\nnamespace of_{0} {{\n{1}}}\n}}\n"
        "extern \"C\" [[gnu::visibility(\"default\")]]\n"
        "void {0}(const abi::KernelArguments* arguments, unsigned task, void* scratch) {{\n"
        "  using namespace of_{0};\n{2}}}\n",
        code_.symbol, functions_, entry.text());
    return std::move(code_);
  }

 private:
  const std::string& pointer_to(NodeId id) {
    const auto [entry, is_new] = pointers_.emplace(
        id, formatted("({}*)buffers[{}]", element_type(storage_type(graph_[id])), code_.arguments.size()));
    if (is_new) code_.arguments.push_back(id);
    return entry->second;
  }

  // A launch has tasks enough for the bounds. Those that the step's sizes keep busy share out the grid.
  static void share_grid(const Site& site, ScalarPrinter& printer, const std::function<void()>& write_task) {
    const std::string busy = printer.print_size(site.tiling.tasks);
    printer.out().line("if (worker >= {}) return;", busy);
    printer.declare_sizes(site.node);
    const std::string tasks = printer.print_size(site.tiling.grid.count());
    printer.out().block(
        formatted("for (long task = share({0}, worker, {1}), stop = share({0}, worker + 1, {1}); task < stop; ++task)",
                  tasks, busy),
        write_task);
  }

  void add_function(const ScheduledNode& node) {
    const Site site(schedule_, launch_, group_, node);
    SourceWriter body(1);
    ScalarPrinter printer(graph_, body);
    int64_t scratch_floats = 0;
    const auto write = [&] { scratch_floats = Row::of(site).write(site, printer); };
    const bool is_ragged = has_run_time_sizes(site.node);
    if (is_ragged && group_.bands == 0) {
      share_grid(site, printer, write);
    } else {
      if (is_ragged) printer.declare_sizes(site.node);
      write();
    }
    code_.scratch_bytes = std::max(code_.scratch_bytes, checked_multiply(scratch_floats, sizeof(float)));

    const size_t number = calls_.size();
    if (node.local) pointers_.emplace(node.id, formatted("lines{}", number));
    std::string parameters = formatted("{}* __restrict out", element_type(site.node.dtype));
    std::string& call = calls_.emplace_back(formatted("node{}({}", number, pointer_to(node.id)));
    for (const NodeId source : printer.sources()) {
      parameters += formatted(", const {}* __restrict {}", element_type(storage_type(graph_[source])),
                              printer.pointer_to(source));
      call += ", " + pointer_to(source);
    }
    functions_ +=
        formatted("[[gnu::noinline]] void node{}({}, {}, f32* __restrict scratch, const abi::Host* host) {{\n{}}}\n",
                  number, parameters,
                  group_.bands > 0 ? "long slab, long first, long end"
                  : is_ragged      ? "long worker, bool"
                                   : "long task, bool follows",
                  body.text());
  }

  // The line buffers follow the micro-kernels' scratch. Gives where they start.
  int64_t add_line_buffers() {
    const int64_t start = code_.scratch_bytes = round_up(code_.scratch_bytes, kAlignment);
    for (const ScheduledNode& node : group_.nodes) {
      if (node.local)
        code_.scratch_bytes = std::max(code_.scratch_bytes, start + node.local->offset + node.local->bytes);
    }
    return start;
  }

  void write_bands_of_rows(SourceWriter& out) {
    const int64_t start = add_line_buffers();
    const MatMulSizes sizes = sizes_of(graph_[group_.nodes.back().id]);
    SourceWriter body(1);
    ScalarPrinter printer(graph_, body);
    const std::string matrices = printer.print_size(sizes.batch);
    const std::string rows = printer.print_size(sizes.rows);
    const auto write_band = [&] {
      for (size_t number = 0; const ScheduledNode& scheduled : group_.nodes) {
        const Node& node = graph_[scheduled.id];
        if (scheduled.local) {
          body.line("f32* lines{} = (f32*)((char*)scratch + {}) - (above + first) * {};", number,
                    start + scheduled.local->offset, printer.print_size(row_size(node)));
        }
        body.line("{}, {}, (f32*)scratch, arguments->host);", calls_[number++],
                  node.is<MatMul>() ? "slab, first, end" : "0, above + first, above + end");
      }
    };
    body.block(formatted("for_each_band<{}, {}>({}, {}, task, [&](long slab, long above, long first, long end)",
                         group_.band_rows, group_.bands, matrices, rows),
               write_band, ");");
    for (const NodeId source : printer.sources())
      out.line("const auto* {} = {};", printer.pointer_to(source), pointer_to(source));
    out.line("{}", body.text());
  }

  // After the line buffers comes what one task leaves for the next.
  void write_walk(SourceWriter& out) {
    const int64_t start = add_line_buffers();
    write_rounds("kRounds", group_.rounds, out);
    write_rounds("kOpenings", group_.openings, out);
    out.line("const Rows*& last = *(const Rows**)((char*)scratch + {});", code_.scratch_bytes);
    code_.scratch_bytes += kAlignment;
    const auto write_round = [&] {
      for (size_t number = 0; const ScheduledNode& node : group_.nodes) {
        const RowLayout rows(graph_[node.id], schedule_.target);
        if (node.local) {
          out.line("auto* lines{0} = slide<{1}>(({2}*)((char*)scratch + {3}), before[{0}], now[{0}]);", number,
                   rows.size, element_type(graph_[node.id].dtype), start + node.local->offset);
        }
        out.line(
            "for_each_slab<{}, {}>(now[{}], [&](auto... band) {{ {}, band..., (f32*)scratch, arguments->host); }});",
            rows.count, rows.slab, number, calls_[number]);
        ++number;
      }
    };
    out.block(formatted("walk<{}>(kRounds, kOpenings, task, arguments->follows, last, [&](auto before, auto now)",
                        group_.bands / std::ssize(group_.openings)),
              write_round, ");");
  }

  const Schedule& schedule_;
  const Graph& graph_;
  const ScheduledLaunch& launch_;
  const FusionGroup& group_;
  KernelCode code_;
  std::string functions_;
  std::vector<std::string> calls_;  // up to the last pointer
  std::map<NodeId, std::string> pointers_;
};

}  // namespace

KernelCode write_kernel(const Schedule& schedule, const ScheduledLaunch& launch) {
  return KernelWriter(schedule, launch).write();
}

}  // namespace camber::codegen::cpu
