#include "compiler/onnx/operators.h"

#include <array>
#include <map>

namespace camber::onnx {
namespace {

struct Family {
  std::string_view title;
  Operators (*rows)();
};

constexpr auto kFamilies = std::to_array<Family>({
    {"Arithmetic, logic and casts", elementwise_operators},
    {"Activations", activation_operators},
    {"Convolutions", convolution_operators},
    {"Matrix products", matrix_operators},
    {"Einsum", einsum_operators},
    {"Attention", attention_operators},
    {"Recurrent layers", recurrent_operators},
    {"Pooling", pooling_operators},
    {"Resizing", resize_operators},
    {"Sampling", sampling_operators},
    {"Normalisations", normalisation_operators},
    {"Reductions", reduction_operators},
    {"Losses", loss_operators},
    {"Quantised", quantised_operators},
    {"Quantised in blocks", block_quantised_operators},
    {"Spectra", signal_operators},
    {"Shapes", shape_operators},
    {"Slicing and padding", slice_operators},
    {"Gathers", gather_operators},
    {"Scatters and running totals", scatter_operators},
    {"Sorting and selection", selection_operators},
    {"Branches", branch_operators},
    {"Loops", loop_operators},
    {"Sequences and optionals", sequence_operators},
    {"Constants", constant_operators},
    {"Retired from ONNX", retired_operators},
});

using Table = std::map<std::pair<std::string_view, std::string_view>, Operator>;

Table collect() {
  Table table;
  for (const Family& family : kFamilies) {
    for (const Operator& row : family.rows()) table.emplace(std::pair(row.domain, row.name), row);
  }
  return table;
}

}  // namespace

std::string operator_table() {
  std::string text =
      "# Operators\n\nGenerated from the importer's table. [onnx.md](onnx.md) lists the options that are refused.\n\n"
      "| Family | Domain | Operators |\n|---|---|---|\n";
  for (const Family& family : kFamilies) {
    std::map<std::string_view, std::string> by_domain;
    for (const Operator& row : family.rows()) by_domain[row.domain] += formatted(" `{}`", row.name);
    for (const auto& [domain, names] : by_domain) {
      text += formatted("| {} | {} |{} |\n", family.title, domain.empty() ? "ai.onnx" : domain, names);
    }
  }
  return text;
}

const Operator* find_operator(std::string_view domain, std::string_view name) {
  static const Table table = collect();
  const auto found = table.find({domain, name});
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace camber::onnx
