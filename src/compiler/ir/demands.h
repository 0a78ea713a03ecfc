// What operations assume of run-time sizes, such as that two are equal. Whoever builds the graph has them checked.
//
// A demand on the free sizes is checked before any launch, so nodes may rely on it. Any other is checked only as the
// step runs, and its nodes must stay within their tensors even if it fails.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/size.h"

namespace camber::ir {

struct Graph;

struct Demand {
  Size violation;  // zero if it is met
  std::string what;
  std::array<Size, 2> shown;  // the same twice if it is about one size
  bool precedes_launches = false;
};

struct Demands {
  std::vector<Demand> made;
  std::map<Fingerprint, Size> equals;                   // by symbol, what it must be equal to
  std::map<Fingerprint, std::set<Fingerprint>> covers;  // by size, those that broadcast to it
};

bool is_free(const Graph& graph, const Size& size);  // it follows from the free sizes alone

// Whether a demand on these sizes, if it were made now, would be checked before any launch.
bool can_rely_on(const Graph& graph, const Size& a, const Size& b);

bool are_equal(const Graph& graph, const Size& a, const Size& b);  // given the demands so far

// Each gives nothing, or false, if no step could meet the demand. The size that is given is at most either.
std::optional<Size> demand_equal(Graph& graph, const Size& a, const Size& b,
                                 std::string_view what = "two sizes must be equal");
std::optional<Sizes> demand_equal(Graph& graph, const Sizes& a, const Sizes& b);
bool demand_at_most(Graph& graph, const Size& a, const Size& b, std::string_view what);
bool demand_unequal(Graph& graph, const Size& a, const Size& b, std::string_view what);

// The size, or `least` where a step that then fails makes it less. Bad input if every step does.
Size at_least(Graph& graph, const Size& size, int64_t least, std::string_view noun);

// Under NumPy's rules, where either may turn out to be 1.
std::optional<Size> demand_broadcast(Graph& graph, const Size& a, const Size& b);

// Spells alike, in every node, the sizes that had to be equal, so that their indices cancel.
void unify_sizes(Graph& graph);

}  // namespace camber::ir
