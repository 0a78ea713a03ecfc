#include "compiler/backends/cpu/kernel.h"

#include <algorithm>
#include <map>

#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/sequential.h"
#include "compiler/backends/cpu/walk.h"
#include "compiler/emit/source_file.h"
#include "compiler/ir/access.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;

Schedule write_body(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  if (is_sequential(node)) return write_sequential(node, printer);
  if (node.is<MatMul>()) return write_product(node, target, choices, printer);
  if (!node.is<Convolution>()) return write_generic(node, target, choices, printer);
  if (node.operands[1].form == WeightForm::Winograd) return write_winograd(node, target, choices, printer);
  if (passes::is_depthwise(node)) return write_depthwise(node, target, choices, printer);
  return write_convolution(node, target, choices, printer);
}

// Writes a function for each member, and an entry point that calls them. clang heeds __restrict only on parameters.
class KernelWriter {
 public:
  KernelWriter(const Graph& graph, const Region& region, const CpuTarget& target, int rank)
      : graph_(graph), region_(region) {
    pointers_[region.result()] = formatted("({}*)buffers[0]", element_type(graph[region.result()].dtype));
    for (size_t member = 0; member < region.members.size(); ++member) {
      const auto bands = region.steps.empty() ? std::nullopt : std::optional(bands_of(region, member));
      add_member(member, target, {bands, rank});
    }
  }

  CpuKernel finish() {
    SourceWriter entry(1);
    entry.line("void* const* buffers = arguments->buffers;");
    if (region_.steps.empty()) {
      entry.line("{}, task, (f32*)scratch, arguments->host);", calls_[0]);
    } else {
      kernel_.schedule.scratch_floats = write_walk(graph_, region_, calls_, kernel_.schedule.scratch_floats, entry);
      kernel_.schedule.family = "region";
      kernel_.schedule.tasks = region_.tasks;
    }
    const std::string fingerprint = Fingerprint::of(bytes_of(functions_ + entry.text())).hex();
    kernel_.symbol = formatted("{}_{}", kernel_.schedule.family, fingerprint);
    kernel_.source = formatted(
        "namespace {{\nnamespace of_{0} {{\n{1}}}\n}}\n"
        "extern \"C\" [[gnu::visibility(\"default\")]]\n"
        "void {0}(const abi::KernelArguments* arguments, unsigned task, void* scratch) {{\n"
        "  using namespace of_{0};\n{2}}}\n",
        kernel_.symbol, functions_, entry.text());
    return std::move(kernel_);
  }

 private:
  void add_member(size_t member, const CpuTarget& target, const Choices& choices) {
    const NodeId id = region_.members[member];
    SourceWriter body(1);
    ScalarPrinter printer(graph_, body);
    const Schedule schedule = write_body(graph_[id], target, choices, printer);
    kernel_.families += formatted("{}{}", member == 0 ? "" : "+", schedule.family);
    kernel_.schedule = {schedule.family, schedule.tasks,
                        std::max(kernel_.schedule.scratch_floats, schedule.scratch_floats),
                        kernel_.schedule.flops + schedule.flops};

    pointers_.emplace(id, formatted("window{}", member));
    std::string parameters = formatted("{}* __restrict out", element_type(graph_[id].dtype));
    std::string call = formatted("member{}({}", member, pointers_[id]);
    for (const NodeId source : printer.sources()) {
      const std::string_view type = element_type(storage_type(graph_[source]));
      if (pointers_.emplace(source, formatted("({}*)buffers[{}]", type, kernel_.sources.size() + 1)).second) {
        kernel_.sources.push_back(source);
      }
      parameters += formatted(", const {}* __restrict {}", type, printer.pointer_to(source));
      call += ", " + pointers_[source];
    }
    functions_ +=
        formatted("[[gnu::noinline]] void member{}({}, {}, f32* __restrict scratch, const abi::Host* host) {{\n{}}}\n",
                  member, parameters, choices.bands ? "long first, long end" : "long task", body.text());
    calls_.push_back(std::move(call));
  }

  const Graph& graph_;
  const Region& region_;
  CpuKernel kernel_;
  std::string functions_;
  std::vector<std::string> calls_;  // up to the last pointer
  std::map<NodeId, std::string> pointers_;
};

}  // namespace

CpuKernel emit_kernel(const Graph& graph, const Region& region, const CpuTarget& target, int rank) {
  return KernelWriter(graph, region, target, rank).finish();
}

std::string translation_unit(const std::vector<const CpuKernel*>& kernels) {
  std::string includes;
  for (const SourceFile& header : embedded_headers()) {
    if (header.name == kMemoryFunctionsHeader || !header.name.starts_with("compiler/backends/cpu/")) continue;
    includes += formatted("#include \"{}\"\n", header.name);
  }
  return formatted("{}\nnamespace camber::kernels {{\n\n{}\n}}\n", includes,
                   joined(kernels, "\n", [](const CpuKernel* kernel) { return kernel->source; }));
}

}  // namespace camber::codegen
