// What several of the tank's commands share.
#pragma once

#include "cli/command.h"
#include "tools/tank/store.h"

namespace camber::cli {

Option cache_option(std::optional<Path>& folder);

// NAME, --version and --variant.
std::vector<Option> selector_options(tank::Selector& selector, Use name_use = Use::Required);

// `options`, followed by those that `pull` and `list` have in common.
std::vector<Option> with_store_options(StoreRequest& store, bool& as_json, std::vector<Option> options);

}  // namespace camber::cli
