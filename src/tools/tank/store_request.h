// Reading what users say of a store: checking it, and choosing the layout.
#pragma once

#include "tank/onnx/recipe.h"
#include "tools/tank/store.h"

namespace camber {

// A pull may pass over one entry, or fail to reach one server, several times.
Observer noting_each_once(const Observer& observer);

// The cache keeps an artifact for each of these.
std::string machine_of(const StoreRequest& request);

// Whether a URL, or a file that is there, is named like an ONNX model.
bool names_onnx_file(const std::string& source);

void require_layout(std::string_view needed, const StoreRequest& request, std::string_view flag, bool is_given);
void check(const StoreRequest& request);

// What only some layouts take.
struct LayoutOptions {
  std::string listed_version;
  tank::Recipe recipe;
  std::string sha256;
  std::vector<Path> local_files;
};

std::unique_ptr<tank::Layout> open_layout(const StoreRequest& request, const tank::Cache& cache,
                                          const LayoutOptions& options);

// So that the source, as it is shown, can be asked again. A cache that cannot be written just does not keep it.
void remember_query_of(const tank::Source& source, const tank::Cache& cache);

}  // namespace camber
