#include "compiler/codegen/cpu/kernel.h"

#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/sequential.h"
#include "compiler/ir/access.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;

Schedule write_body(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  if (is_sequential(node)) return write_sequential(node, printer);
  if (node.is<MatMul>()) return write_product(node, target, printer);
  if (!node.is<Convolution>()) return write_generic(node, target, printer);
  return passes::is_depthwise(node) ? write_depthwise(node, target, printer) : write_convolution(node, target, printer);
}

}  // namespace

CpuKernel emit_kernel(const Graph& graph, const Node& node, const CpuTarget& target) {
  SourceWriter body(1);
  ScalarPrinter printer(graph, body);
  const Schedule schedule = write_body(node, target, printer);

  // The body is a function of its own because clang heeds __restrict only on parameters.
  std::string parameters = formatted("{}* __restrict out", element_type(node.dtype));
  std::string arguments = formatted("({}*)buffers[0]", element_type(node.dtype));
  int number = 0;
  for (const NodeId source : printer.sources()) {
    const std::string_view type = element_type(storage_type(graph[source]));
    parameters += formatted(", const {}* __restrict {}", type, printer.pointer_to(source));
    arguments += formatted(", ({}*)buffers[{}]", type, ++number);
  }
  const std::string fingerprint = Fingerprint::of(bytes_of(parameters + body.text())).hex();
  const std::string symbol = formatted("{}_{}", schedule.family, fingerprint);
  std::string source = formatted(
      "static void run_{0}({1}, long task, f32* __restrict scratch, const abi::HostFunctions* host) {{\n{2}}}\n"
      "extern \"C\" [[gnu::visibility(\"default\")]] void {0}(const abi::KernelArguments* arguments, unsigned task, "
      "void* scratch) {{\n"
      "  void* const* buffers = arguments->buffers;\n"
      "  run_{0}({3}, task, (f32*)scratch, arguments->host);\n"
      "}}\n",
      symbol, parameters, body.text(), arguments);
  return {symbol, std::move(source), printer.sources(), schedule};
}

std::string translation_unit(const std::vector<const CpuKernel*>& kernels) {
  return formatted(
      "#include \"artifact/kernel_abi.h\"\n"
      "#include \"compiler/kernels/convolution.h\"\n"
      "#include \"compiler/kernels/depthwise.h\"\n"
      "#include \"compiler/kernels/elementary.h\"\n"
      "#include \"compiler/kernels/ordering.h\"\n"
      "#include \"compiler/kernels/product.h\"\n\n"
      "namespace camber::kernels {{\n\n{}\n}}\n",
      joined(kernels, "\n", [](const CpuKernel* kernel) { return kernel->source; }));
}

}  // namespace camber::codegen
