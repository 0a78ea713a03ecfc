#include "compiler/backends/gpu/waves.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/backends/gpu/families.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/staging.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr size_t kMaxMembers = 8;
constexpr size_t kMaxChainsInWave = 32;
constexpr size_t kMaxWrittenImages = 8;  // what OpenCL promises

// Past these, a node would be quicker alone: with the whole chip, or with its weights shared between rows.
constexpr int64_t kMaxBandTerms = 8 << 10;
constexpr int64_t kMaxBandProductTerms = 36 << 10;
constexpr int64_t kMaxProductTerms = 4 << 20;

// With partial sums, within the 32 KiB that OpenCL promises.
constexpr int64_t kMaxKeptBytes = 12 << 10;

bool contains(const std::vector<NodeId>& nodes, NodeId id) { return std::ranges::find(nodes, id) != nodes.end(); }

bool can_be_member(const Node& node) {
  return is_contraction(node) && (node.operands.size() < 2 || node.operands[1].form != WeightForm::Float16);
}

// Best first: the most that the chip runs at once, or else the fewest more. Those must have work for all their threads.
std::vector<int64_t> band_counts(const Node& first, const Gpu& gpu) {
  const int64_t size = element_count(first.shape);
  const int64_t at_once = 4 * gpu.blocks;
  const int64_t most = std::max(at_once, contraction_of(first).terms() / gpu.threads);
  std::vector<int64_t> counts;
  for (int64_t divisor = 1; divisor * divisor <= size; ++divisor) {
    if (size % divisor != 0) continue;
    if (divisor <= most) counts.push_back(divisor);
    if (size / divisor <= most && size / divisor != divisor) counts.push_back(size / divisor);
  }
  std::ranges::sort(counts, {}, [&](int64_t count) { return count <= at_once ? -count : count; });
  return counts;
}

class WaveFinder {
 public:
  WaveFinder(const Graph& graph, const Gpu& gpu)
      : graph_(graph), gpu_(gpu), users_(graph.size()), chain_of_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (const NodeId source : sources_of(graph[id])) users_[source].push_back(id);
    }
    for (const Port& port : graph.outputs) users_[port.node].push_back(kCaller);
  }

  std::vector<Wave> run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (is_computed(id) && element_count(graph_[id].shape) > 0) add(id);
    }
    std::map<int, std::vector<Wave>> by_level;
    for (const Growing& growing : chains_) {
      Chain chain = finished(growing);
      std::vector<Wave>& waves = by_level[growing.level];
      if (runs_alone(chain)) {
        waves.insert(waves.begin(), Wave{std::move(chain)});
        continue;
      }
      if (waves.empty() || !has_room(waves.back(), chain)) waves.emplace_back();
      waves.back().push_back(std::move(chain));
    }
    std::vector<Wave> all;
    for (auto& [level, waves] : by_level) std::ranges::move(waves, std::back_inserter(all));
    return all;
  }

 private:
  static constexpr NodeId kCaller = -1;

  struct Growing {
    std::vector<NodeId> members;
    int level = 0;
    std::vector<int64_t> band_counts;  // that suit every member, once there are two
  };

  bool is_computed(NodeId id) const { return static_cast<bool>(graph_[id].result); }

  // A node can join only the one chain that it would otherwise have to wait for.
  void add(NodeId id) {
    int level = -1;
    std::set<size_t> latest;
    for (const NodeId source : sources_of(graph_[id])) {
      if (!is_computed(source) || chains_[chain_of_[source]].level < level) continue;
      if (chains_[chain_of_[source]].level > level) latest.clear();
      level = chains_[chain_of_[source]].level;
      latest.insert(chain_of_[source]);
    }
    const bool joined = latest.size() == 1 && join(chains_[*latest.begin()], id);
    chain_of_[id] = joined ? *latest.begin() : chains_.size();
    if (!joined) chains_.push_back({.members = {id}, .level = level + 1});
  }

  bool join(Growing& chain, NodeId id) const {
    const NodeId last = chain.members.back();
    if (gpu_.is_mobile || chain.members.size() == kMaxMembers || !contains(users_[last], id)) return false;
    if (!can_be_member(graph_[last]) || !can_be_member(graph_[id])) return false;
    // Sibling heads are better side by side than one behind the other.
    if (graph_[id].operands.size() == 2 && users_[last].size() > 1) return false;

    Growing longer = chain;
    longer.members.push_back(id);
    if (parameters_of(longer.members) > passes::kMaxKernelTensors) return false;
    if (chain.members.size() == 1) longer.band_counts = band_counts(graph_[last], gpu_);
    keep_suitable(longer, id);
    if (chain.members.size() == 1) keep_suitable(longer, last);
    if (longer.band_counts.empty()) return false;
    chain = std::move(longer);
    return true;
  }

  size_t parameters_of(const std::vector<NodeId>& members) const {
    size_t count = 0;
    for (const NodeId member : members) count += 1 + sources_of(graph_[member]).size();
    return count;
  }

  void keep_suitable(Growing& chain, NodeId id) const {
    const Contraction whole = squeezed(contraction_of(graph_[id]));
    const bool is_product = whole.factors.size() == 2;
    if (is_product && whole.terms() > kMaxProductTerms) chain.band_counts.clear();
    std::erase_if(chain.band_counts, [&](int64_t bands) {
      if (whole.terms() / bands > (is_product ? kMaxBandProductTerms : kMaxBandTerms)) return true;
      const std::optional<Contraction> band = band_of(whole, bands);
      return !band || !reads_own_band(*band, chain.members);
    });
  }

  bool reads_own_band(const Contraction& band, const std::vector<NodeId>& members) const {
    const auto is_own = [&](const Expr& read) {
      if (!contains(members, read->source)) return true;
      const Node& source = graph_[read->source];
      return within_band(read->index, source, band.bands).range().within(element_count(source.shape) / band.bands);
    };
    const auto reads_own = [&](const Expr& expr) { return std::ranges::all_of(loads_of(expr), is_own); };
    return reads_own(band.result) && std::ranges::all_of(band.factors, reads_own);
  }

  Chain finished(const Growing& growing) const {
    Chain chain{.members = growing.members, .bands = growing.band_counts.empty() ? 0 : growing.band_counts.front()};
    int64_t kept_bytes = 0;
    for (const NodeId id : chain.members) {
      const auto bytes =
          static_cast<int64_t>(byte_size(graph_[id].dtype, graph_[id].shape)) / std::max<int64_t>(chain.bands, 1);
      if (kept_bytes + bytes <= kMaxKeptBytes &&
          std::ranges::all_of(users_[id], [&](NodeId user) { return contains(chain.members, user); })) {
        kept_bytes += bytes;
      } else {
        chain.results.push_back(id);
      }
      for (const NodeId source : sources_of(graph_[id])) {
        if (!contains(chain.members, source) && !contains(chain.sources, source)) chain.sources.push_back(source);
      }
    }
    return chain;
  }

  // These have barriers in a loop.
  bool runs_alone(const Chain& chain) const {
    const Node& node = graph_[chain.members.front()];
    return gpu_.shares_barriers && chain.bands == 0 && (node.is<Suppress>() || suits_shared_tiles(node, gpu_));
  }

  bool has_room(const Wave& wave, const Chain& chain) const {
    if (runs_alone(wave.front())) return false;
    size_t parameters = chain.results.size() + chain.sources.size();
    for (const Chain& other : wave) parameters += other.results.size() + other.sources.size();
    return wave.size() < (gpu_.is_mobile ? kMaxWrittenImages : kMaxChainsInWave) &&
           parameters <= passes::kMaxKernelTensors;
  }

  const Graph& graph_;
  const Gpu& gpu_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<size_t> chain_of_;
  std::vector<Growing> chains_;
};

}  // namespace

std::vector<Wave> find_waves(const Graph& graph, const Gpu& gpu) { return WaveFinder(graph, gpu).run(); }

Index within_band(const Index& offset, const Node& source, int64_t bands) {
  return offset - Index::axis(kBlockAxis, bands) * (element_count(source.shape) / bands);
}

}  // namespace camber::codegen
