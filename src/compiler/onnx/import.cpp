#include "compiler/onnx/import.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/fingerprint.h"
#include "compiler/onnx/context.h"
#include "compiler/onnx/extraction.h"
#include "compiler/onnx/inputs.h"
#include "compiler/onnx/kept_exact.h"
#include "compiler/onnx/lowering.h"
#include "compiler/onnx/node_choices.h"
#include "compiler/onnx/order.h"
#include "compiler/onnx/slices.h"

namespace camber {
namespace onnx {
namespace {

std::string sha256_of(const SharedBytes& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return joined(digest, "", [](unsigned byte) { return formatted("{:02x}", byte); });
}

class Importer {
 public:
  Importer(const File& file, const ModelOptions& options, const NoteSink& note)
      : file_(file), options_(options), note_(note), translation_(file, model_.graph), scope_(translation_) {}

  Model run(const std::string& file_name) && {
    check_operators(file_);
    if (file_.has_sparse_initializers) reject("sparse weights are not supported");
    if (file_.outputs.empty()) reject("the graph has no outputs");
    model_.metadata = file_.metadata;
    model_.sources = {{file_name, sha256_of(file_.bytes), file_.metadata}};
    model_.free_sizes = define_inputs(file_, options_, note_, scope_);
    const std::vector<std::string> kept = NodeChoices::among(options_.settings).kept_exact;
    for (const Node* node : in_dependency_order(file_.nodes)) {
      const ir::NodeId first = model_.graph.size();
      lower_node(*node, scope_);
      keep_exact(*node, first, kept);
      record(*node);
    }
    add_outputs();
    unify_sizes(model_.graph);
    add_report();
    const Shape sliced = model_.graph[model_.graph.outputs.front().node].shape.bounds();
    model_.output_slices = output_slices_of(file_.metadata, sliced.empty() ? 1 : sliced.back());
    return std::move(model_);
  }

 private:
  // A name may also be that of a node inside this one's function or subgraphs.
  void keep_exact(const Node& node, ir::NodeId first, const std::vector<std::string>& names) {
    const auto is_named = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
    for (ir::NodeId id = first; id < model_.graph.size(); ++id) {
      ir::Node& made = model_.graph[id];
      if (is_open_to_fast(made) && (is_named(node.name) || is_named(made.origin)))
        made.arithmetic = kKeptExactArithmetic;
    }
  }

  void record(const Node& node) {
    SourceNode& entry = model_.source_nodes.emplace_back(SourceNode{describe(node, file_.opset_of(node.domain))});
    for (const std::string_view name : node.outputs) {
      if (name.empty()) continue;
      const ir::Value value = scope_.find(name);
      if (translation_.is_container(value)) continue;
      if (value.shape().is_constant()) entry.values.push_back({std::string(name), value.id, value.dtype()});
    }
    model_.sources.front().node_fingerprints.push_back(fingerprint_of(node).low);
  }

  Fingerprint fingerprint_of(const Node& node) {
    Fingerprint fingerprint = Fingerprint::of(bytes_of(node.message));
    for (const std::string_view name : node.reads()) {
      const SharedBytes* weight = scope_.weight(name);
      if (weight == nullptr) continue;
      const auto [entry, is_new] = weight_fingerprints_.try_emplace(weight);
      if (is_new) entry->second = Fingerprint::of(weight->span());
      fingerprint = fingerprint.with(entry->second);
    }
    return fingerprint;
  }

  void add_outputs() {
    std::set<std::string_view> listed;
    std::vector<ir::Port>& ports = model_.graph.outputs;
    for (const ValueInfo& output : file_.outputs) {
      if (!listed.insert(output.name).second) continue;
      within("output " + in_quotes(output.name), [&] {
        if (output.name.empty()) reject("it has no name");
        const ir::Value value = scope_.find(output.name);
        if (translation_.is_container(value) || output.dtype == "sequence") {
          reject("a sequence or an empty optional is not supported as an output");
        }
        check_shape(output, value);
        ports.push_back({output.name, value.id, declared_type(output, value)});
      });
    }
  }

  void add_report() {
    ir::Graph& graph = model_.graph;
    std::vector<ir::Value> report;
    for (const ir::Port& port : graph.outputs) {
      for (const ir::Size& size : graph[port.node].shape) {
        if (is_free(graph, size) || std::ranges::count(model_.reported_sizes, size) > 0) continue;
        model_.reported_sizes.push_back(size);
        report.push_back(filled(graph, {1}, ir::position(size)));
      }
    }
    keep_needed(translation_.index_checks, graph);
    for (const IndexCheck& check : translation_.index_checks) {
      report.push_back(check.fault);
      model_.index_checks.push_back(check.demand);
    }
    if (!report.empty()) graph.outputs.push_back({kReportPort, concat(report, 0).id, DType::I64});
    std::set<Fingerprint> violations;
    for (const ir::Demand& check : translation_.size_checks) {
      if (violations.insert(check.violation.fingerprint()).second) model_.size_checks.push_back(check);
    }
  }

  static DType declared_type(const ValueInfo& output, const ir::Value& value) {
    const DType declared = output.element_type == 0 ? value.dtype() : element_type(output.element_type);
    if (widened(declared) != value.dtype()) {
      reject("it is declared as {}, but the graph computes {}", output.dtype, name_of(value.dtype()));
    }
    return declared;
  }

  void check_shape(const ValueInfo& output, const ir::Value& value) const {
    if (fits(value.shape(), output)) return;
    // Exporters leave shapes as they were traced, or infer them by other rules than the operators'.
    note_(formatted("output {} is declared as {}, but the graph computes {}", in_quotes(output.name),
                    to_string(*output.shape), to_string(value.shape())));
  }

  const File& file_;
  const ModelOptions& options_;
  const NoteSink& note_;
  Model model_;
  Translation translation_;
  Scope scope_;
  std::unordered_map<const SharedBytes*, Fingerprint> weight_fingerprints_;
};

}  // namespace
}  // namespace onnx

Model import_onnx(const Path& path, const ModelOptions& options, const NoteSink& note) {
  onnx::File file = onnx::read_file(path);
  return onnx::within(quoted_path(path), [&] {
    const std::vector<std::string> extracted = NodeChoices::among(options.settings).extracted;
    if (!extracted.empty()) onnx::extract(file, extracted, options.states);
    return onnx::Importer(file, options, note).run(path.filename().string());
  });
}

}  // namespace camber
