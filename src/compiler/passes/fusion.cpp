#include "compiler/passes/fusion.h"

#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/origins.h"
#include "compiler/passes/inlining.h"

namespace camber::passes {
namespace {

using namespace ir;

// Bounds the size of a kernel's source, and keeps the time to fuse a chain linear in its length.
constexpr size_t kMaxFusedParts = 128;

// The one place where a node is read.
struct Use {
  NodeId user = -1;
  Expr* site = nullptr;  // the user's operand or result
  Sizes domain;
  Expr read;
};

class Users {
 public:
  explicit Users(Graph& graph) : graph_(graph), loops_(execution_of(graph).loops) {
    for (const std::vector<NodeId>& users : users_of(graph)) users_.emplace_back(users.begin(), users.end());
  }

  std::optional<Use> sole_use(NodeId id) const {
    if (users_[id].size() != 1 || users_[id].contains(kCaller)) return std::nullopt;
    const NodeId user = *users_[id].begin();
    std::vector<Use> uses;
    const auto search = [&](Expr& site, const Sizes& domain) {
      for (const Expr& read : loads_of(site)) {
        if (read->source == id) uses.push_back({user, &site, domain, read});
      }
    };
    for (Operand& operand : graph_[user].operands) search(operand.value, operand.domain);
    search(graph_[user].result, graph_[user].shape);
    return uses.size() == 1 ? std::optional(uses[0]) : std::nullopt;
  }

  // Otherwise the user would compute it again in every trip.
  bool runs_with(NodeId id, NodeId user) const { return loops_[id] == loops_[user]; }

  void record_move(NodeId id, NodeId user) {
    for (const NodeId source : sources_of(graph_, graph_[id])) {
      users_[source].erase(id);
      users_[source].insert(user);
    }
  }

 private:
  Graph& graph_;
  std::vector<int> loops_;
  std::vector<std::set<NodeId>> users_;
};

Expr replace_source(const Expr& expr, NodeId source, const Expr& value) {
  return replace_reads(expr, [&](const Expr& read) { return read->source == source ? value : read; });
}

void inline_maps(Graph& graph, bool (*is_worthwhile)(const Graph&, const Use&)) {
  Users users(graph);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!graph[id].is<Map>()) continue;
    const std::optional<Use> use = users.sole_use(id);
    if (!use || !is_worthwhile(graph, *use) || !can_inline(graph[id], graph[use->user], use->domain) ||
        !users.runs_with(id, use->user))
      continue;
    const Expr fused = replace_source(*use->site, id, element_of(graph[id], use->read->index));
    if (parts_of(fused).size() > kMaxFusedParts || index_depth(fused) > kMaxIndexDepth) continue;
    *use->site = fused;
    graph[use->user].origin = joined_origins(graph[id].origin, graph[use->user].origin);
    users.record_move(id, use->user);
  }
}

bool is_elementwise(const Graph& graph, const Use& use) {
  return graph[use.user].is<Map>() && reads_in_order(graph, use.read, use.domain);
}

bool is_worthwhile_prologue(const Graph& graph, const Use& use) {
  // A group's channels are chosen at run time, too late to resolve a concatenation's tests.
  return !is_grouped(graph[use.user]) &&
         use.domain.count().typical() <= graph[use.read->source].shape.count().typical();
}

}  // namespace

void fuse_elementwise(Graph& graph) { inline_maps(graph, is_elementwise); }

void fuse_prologues(Graph& graph) { inline_maps(graph, is_worthwhile_prologue); }

void fuse_epilogues(Graph& graph) {
  Users users(graph);
  // Backwards, so that a map with two candidates joins the later one and nothing has to wait.
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (graph[id].operands.empty()) continue;
    const std::optional<Use> use = users.sole_use(id);
    if (!use || !is_elementwise(graph, *use) || !users.runs_with(id, use->user)) continue;
    Node fused = graph[id];
    Node& map = graph[use->user];
    fused.result = replace_source(element_of(map, dense_offset(fused.shape)), id, fused.result);
    fused.dtype = map.dtype;
    fused.origin = joined_origins(fused.origin, map.origin);
    map = std::move(fused);
    users.record_move(id, use->user);
  }
}

}  // namespace camber::passes
