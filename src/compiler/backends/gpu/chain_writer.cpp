#include "compiler/backends/gpu/chain_writer.h"

#include <algorithm>

#include "compiler/backends/gpu/families.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

// More would push out of the cache what the kernel before is still using.
constexpr size_t kMaxPrefetchBytes = 16 << 20;

class ChainWriter {
 public:
  ChainWriter(const Graph& graph, const Chain& chain, const Images& images, const Gpu& gpu, bool by_phase)
      : graph_(graph),
        chain_(chain),
        gpu_(gpu),
        by_phase_(by_phase),
        dialect_(*gpu.dialect),
        printer_(graph, out_, dialect_, images) {}

  ChainCode write() {
    for (const NodeId id : chain_.members) place(id);
    int64_t scratch_bytes = 0;
    std::vector<std::string_view> families;
    for (const NodeId id : chain_.members) {
      out_.block("", [&] {
        const StageNeeds needs = write_member(id);
        code_.blocks = needs.blocks;
        scratch_bytes = std::max(scratch_bytes, needs.scratch_bytes);
        families.push_back(needs.family);
      });
    }
    code_.families = joined(families, "+");
    code_.uses_float64 = printer_.has_printed_float64();
    wrap_in_function(families.front(), scratch_bytes);
    return std::move(code_);
  }

 private:
  bool is_shared(NodeId id) const {
    return std::ranges::count(chain_.members, id) > std::ranges::count(chain_.results, id);
  }

  void place(NodeId id) {
    const Node& node = graph_[id];
    const int64_t size = element_count(node.shape) / (is_shared(id) ? chain_.bands : 1);
    const std::string name =
        is_shared(id) ? formatted("kept{}", kept_.size()) : formatted("out{}", code_.parameters.size());
    (is_shared(id) ? kept_ : code_.parameters).push_back(id);
    printer_.place(id, {name, node.dtype, size, is_shared(id)});
  }

  StageNeeds write_member(NodeId id) {
    const Node& node = graph_[id];
    const bool is_first = id == chain_.members.front();
    Stage stage{printer_, id, gpu_,
                [this, is_first](int64_t blocks) {
                  if (is_first && dialect_.starts_early()) await_sources(blocks);
                },
                [this](const std::function<void()>& body) { write_phase(body); }};
    const auto in_one_phase = [&](StageNeeds (*write_family)(const Node&, Stage&)) {
      StageNeeds needs;
      write_phase([&] { needs = write_family(node, stage); });
      return needs;
    };
    if (!is_contraction(node)) return in_one_phase(write_ordered);
    const Contraction whole = squeezed(contraction_of(node));
    code_.flops += whole.terms() * std::max<int64_t>(std::ssize(whole.factors), 1);
    if (whole.factors.size() == 2 && node.operands[1].form == WeightForm::Float16) {
      return in_one_phase(write_tensor_cores);
    }
    if (chain_.bands > 0) return write_register_tiles(localised(*band_of(whole, chain_.bands), id), stage);
    if (!by_phase_ && suits_shared_tiles(node, gpu_)) return in_one_phase(write_shared_tiles);
    return write_register_tiles(whole, stage);
  }

  void write_phase(const std::function<void()>& body) {
    const int number = code_.phases++;
    if (by_phase_) return out_.block(formatted("if (phase == {})", number), body);
    if (number > 0) out_.line("sync_block();");
    body();
  }

  // Shared memory holds only the block's own band.
  Contraction localised(Contraction band, NodeId id) const {
    const auto localise = [&](const Expr& read) {
      if (read->op != Op::Load || !is_shared(read->source)) return read;
      return load(read->source, read->dtype, within_band(read->index, graph_[read->source], band.bands));
    };
    for (Expr& factor : band.factors) factor = replace_reads(factor, localise);
    band.result = replace_reads(band.result, localise);
    if (is_shared(id)) band.offset = within_band(band.offset, graph_[id], band.bands);
    return band;
  }

  // While it waits, a kernel fetches the constants that it could not already load into registers.
  void await_sources(int64_t blocks) {
    for (const NodeId id : chain_.sources) {
      const Node& source = graph_[id];
      const size_t bytes = byte_size(storage_type(source), source.shape);
      const bool is_loaded = std::ranges::count(printer_.sources(), id) > 0;
      if (!source.is<Constant>() || is_loaded || bytes > kMaxPrefetchBytes) continue;
      out_.line("prefetch({}, {}, block, {});", printer_.pointer_to(id), bytes, blocks);
    }
    out_.line("await_earlier_kernels();");
    // Any sooner, and kernels far ahead would crowd the multiprocessors, which costs up to a tenth.
    out_.line("start_next_kernel();");
  }

  void wrap_in_function(std::string_view family, int64_t scratch_bytes) {
    SourceWriter head(1);
    code_.shared_bytes = scratch_bytes;
    for (const NodeId id : kept_) {
      const Storage storage = printer_.storage_of(id);
      const int64_t start = round_up(code_.shared_bytes, kVectorBytes);
      head.line("{0} const {1} = ({0})(shared + {2});", dialect_.type_of(storage, true), storage.name, start);
      code_.shared_bytes = start + static_cast<int64_t>(byte_size(storage.type, {storage.size}));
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
    ensure(code_.shared_bytes <= kMaxSharedBytes, "a block's shared memory suffices");
    const std::string rest = formatted("({}) {{\n{}{}}}\n", joined(parameters), head.text(), out_.text());
    code_.name = formatted("{}_{}", family, Fingerprint::of(bytes_of(rest)).hex().substr(0, 16));
    code_.source = formatted("FUNCTION void {}{}", code_.name, rest);
  }

  const Graph& graph_;
  const Chain& chain_;
  const Gpu& gpu_;
  bool by_phase_;
  const Dialect& dialect_;
  SourceWriter out_{1};
  ThreadPrinter printer_;
  std::vector<NodeId> kept_;  // in shared memory
  ChainCode code_;
};

}  // namespace

ChainCode write_chain(const Graph& graph, const Chain& chain, const Images& images, const Gpu& gpu, bool by_phase) {
  return ChainWriter(graph, chain, images, gpu, by_phase).write();
}

}  // namespace camber::codegen
