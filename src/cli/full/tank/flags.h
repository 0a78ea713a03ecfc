// The flags that several of the tank's commands share.
#pragma once

#include "cli/command.h"
#include "tank/cache.h"

namespace camber::cli {

Option cache_option(std::optional<Path>& folder);

// Its notes go to stderr, each only once.
tank::Observer noting_observer();

// NAME, --version and --variant.
std::vector<Option> selector_options(tank::Selector& selector, Use name_use = Use::Required);

// What `pull` and `list` have in common.
struct StoreFlags {
  std::optional<std::string> from;
  std::optional<Path> cache;
  std::string layout = "camber";
  std::optional<std::string> selector_version;
  std::string listed_version;
  std::vector<Path> trusted_keys;
  std::string device = "auto";
  std::string target;
  tank::NetworkOptions network;
  bool as_json = false;

  std::vector<Option> added_to(std::vector<Option> options);

  // The cache keeps an artifact for each of these.
  std::string machine() const;
};

}  // namespace camber::cli
