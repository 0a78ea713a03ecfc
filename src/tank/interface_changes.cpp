#include "tank/interface_changes.h"

#include <algorithm>

#include "artifact/size_bounds.h"
#include "base/format.h"

namespace camber::tank {
namespace {

// Each one's name and form, in order.
using Ports = std::vector<std::pair<std::string, std::string>>;

Ports ports_of(const Interface& interface, const std::vector<TensorSpec>& specs) {
  Ports ports;
  for (const TensorSpec& spec : specs) {
    ports.emplace_back(spec.name, formatted("{} {}", name_of(spec.dtype), shape_text(interface, spec)));
  }
  return ports;
}

Ports ports_of(const std::vector<OutputSlice>& heads) {
  Ports ports;
  for (const auto& [name, start, stop] : heads) ports.emplace_back(name, formatted("[{}:{}]", start, stop));
  return ports;
}

void compare(std::string_view kind, const Ports& before, const Ports& after, std::vector<std::string>& changes) {
  const size_t known = changes.size();
  Properties left(before.begin(), before.end());
  for (const auto& [name, form] : after) {
    const auto earlier = left.extract(name);
    if (!earlier) {
      changes.push_back(formatted("the {} {} ({}) is new", kind, in_quotes(name), form));
    } else if (earlier.mapped() != form) {
      changes.push_back(formatted("the {} {} was {} and is {}", kind, in_quotes(name), earlier.mapped(), form));
    }
  }
  for (const auto& port : left) changes.push_back(formatted("the {} {} is gone", kind, in_quotes(port.first)));
  if (changes.size() == known && before != after) changes.push_back(formatted("the {}s are in another order", kind));
}

}  // namespace

std::optional<std::string> interface_changes(const Selector& earlier, const Interface& before, const Selector& later,
                                             const Interface& after) {
  std::vector<std::string> changes;
  compare("input", ports_of(before, before.inputs), ports_of(after, after.inputs), changes);
  compare("output", ports_of(before, before.outputs), ports_of(after, after.outputs), changes);
  compare("head", ports_of(before.output_slices), ports_of(after.output_slices), changes);
  if (changes.empty()) return std::nullopt;
  return formatted("the interface of {} differs from that of version {}: {}", later.describe(),
                   in_quotes(earlier.version), joined(changes, "; "));
}

}  // namespace camber::tank
