#include "compiler/backends/gpu/group_writer.h"

#include <algorithm>
#include <limits>

#include "compiler/backends/gpu/writers.h"
#include "compiler/ir/access.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class GroupWriter {
 public:
  GroupWriter(const Schedule& schedule, const ScheduledLaunch& launch, const FusionGroup& group, const Dialect& dialect)
      : schedule_(schedule),
        graph_(*schedule.graph),
        launch_(launch),
        group_(group),
        by_phase_(runs_by_phase(schedule, launch)),
        dialect_(dialect),
        printer_(schedule, out_, dialect) {
    for (int kept = 0; const ScheduledNode& node : group_.nodes) {
      const std::string name = node.local ? formatted("kept{}", kept++) : formatted("out{}", code_.parameters.size());
      if (!node.local) code_.parameters.push_back(node.id);
      const Node& value = graph_[node.id];
      printer_.place(node.id, node.local ? Storage{name, value.result->dtype, value.shape.count() / group_.bands, true}
                                         : Storage{name, value.dtype, value.shape.count()});
    }
  }

  GroupCode write() {
    for (const ScheduledNode& node : std::span(group_.nodes).subspan(1)) {
      NodeOutput output{printer_};
      load_constants_of_map({schedule_, launch_, group_, node}, output);
    }
    for (const ScheduledNode& node : group_.nodes)
      out_.block("", [&] {
        if (has_run_time_sizes(graph_[node.id])) return write_in_turns(node);
        write_node(node);
      });
    code_.uses_float64 = printer_.has_printed_float64();
    wrap_in_function();
    return std::move(code_);
  }

 private:
  // The grid is fixed, so each of its blocks stands in turn for several of those that the step's sizes call for.
  void write_in_turns(const ScheduledNode& node) {
    constexpr int64_t kBlocksForEachCore = 8;
    GroupWriter trial(schedule_, launch_, group_, dialect_);
    const NodeNeeds needs = trial.write_node(node);
    if (needs.blocks.bound() > std::numeric_limits<int32_t>::max() / 2)
      reject("{} is too large for a GPU", in_quotes(graph_[node.id].origin));
    const int64_t grid = std::min(needs.blocks.bound(), kBlocksForEachCore * launch_.cores);
    await_sources(grid);
    printer_.declare_sizes(graph_[node.id]);
    out_.block(formatted("for (; block < {}; block += {})", printer_.print_size(needs.blocks), grid), [&] {
      write_node(node);
      if (needs.scratch_bytes > 0) out_.line("sync_block();");
    });
    code_.blocks = grid;
  }

  NodeNeeds write_node(const ScheduledNode& node) {
    const Site site(schedule_, launch_, group_, node);
    NodeOutput output{printer_, [&](const Size& blocks) { await_sources(blocks.bound()); },
                      [this](const std::function<void()>& body) { write_phase(body); }};
    NodeNeeds needs;
    const auto write = [&] { needs = Row::writer_of(site)(site, output); };
    node.kernel->fuses ? write() : write_phase(write);
    code_.blocks = needs.blocks.bound();
    code_.shared_bytes = std::max(code_.shared_bytes, needs.scratch_bytes);
    return needs;
  }

  void write_phase(const std::function<void()>& body) {
    const int number = code_.phases++;
    if (by_phase_) return out_.block(formatted("if (phase == {})", number), body);
    if (number > 0) out_.line("sync_block();");
    body();
  }

  // While it waits, a kernel fetches the constants that it could not already load into registers, unless they would
  // push out of the cache what the kernel before is still using.
  void await_sources(int64_t blocks) {
    if (!dialect_.starts_early() || std::exchange(has_waited_, true)) return;
    for (const NodeId id : sources_of(graph_, group_)) {
      const Node& source = graph_[id];
      const auto bytes = static_cast<int64_t>(bytes_at_most(source));
      const bool is_loaded = std::ranges::count(printer_.sources(), id) > 0 && !printer_.has_copied(id);
      if (!source.is<Constant>() || is_loaded || bytes > schedule_.target.cache_bytes) continue;
      out_.line("prefetch({}, {}, block, {});", printer_.pointer_to(id), bytes, blocks);
    }
    // If all started the next before their wait, kernels far ahead would crowd the multiprocessors, which costs up to
    // a tenth. But a normalisation is too short for the matmul after it to fetch its weights.
    const bool is_normalisation = group_.nodes.size() > 1 && graph_[group_.nodes.back().id].is<Map>();
    if (is_normalisation) out_.line("start_next_kernel();");
    out_.line("await_earlier_kernels();");
    if (!is_normalisation) out_.line("start_next_kernel();");
  }

  void wrap_in_function() {
    SourceWriter head(1);
    const int64_t start = round_up(code_.shared_bytes, kVectorBytes);
    for (const ScheduledNode& node : group_.nodes) {
      if (!node.local) continue;
      const Storage storage = printer_.storage_of(node.id);
      head.line("{0} const {1} = ({0})(shared + {2});", dialect_.type_of(storage, true), storage.name,
                start + node.local->offset);
      code_.shared_bytes = start + node.local->offset + node.local->bytes;
    }
    std::vector<std::string> parameters = {"int block", "int thread"};
    if (by_phase_) parameters.emplace_back("int phase");
    if (code_.shared_bytes > 0)
      parameters.push_back(dialect_.type_of({.type = DType::U8, .is_shared = true}, true) + " shared");
    for (const NodeId id : code_.parameters) {
      const Storage storage = printer_.storage_of(id);
      parameters.push_back(formatted("{} {}", dialect_.type_of(storage, true), storage.name));
    }
    for (const NodeId id : printer_.sources()) {
      parameters.push_back(
          formatted("{} {}", dialect_.type_of(printer_.storage_of(id), false), printer_.pointer_to(id)));
      code_.parameters.push_back(id);
    }
    ensure(code_.shared_bytes <= std::max(schedule_.target.shared_bytes, schedule_.target.staged_bytes),
           "a block's shared memory suffices");
    const std::string rest = formatted("({}) {{\n{}{}}}\n", joined(parameters), head.text(), out_.text());
    code_.name =
        formatted("{}_{}", group_.nodes.front().kernel->name, Fingerprint::of(bytes_of(rest)).hex().substr(0, 16));
    code_.source = formatted("FUNCTION void {}{}", code_.name, rest);
  }

  const Schedule& schedule_;
  const Graph& graph_;
  const ScheduledLaunch& launch_;
  const FusionGroup& group_;
  bool by_phase_;
  bool has_waited_ = false;
  const Dialect& dialect_;
  SourceWriter out_{1};
  ThreadPrinter printer_;
  GroupCode code_;
};

}  // namespace

GroupCode write_group(const Schedule& schedule, const ScheduledLaunch& launch, const FusionGroup& group,
                      const Dialect& dialect) {
  return GroupWriter(schedule, launch, group, dialect).write();
}

}  // namespace camber::codegen::gpu
