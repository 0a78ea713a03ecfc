// What the tank's commands print.
#pragma once

#include "tank/listing.h"

namespace camber::cli {

struct Finding {
  std::optional<tank::Record> record;  // none if the record itself cannot be read
  std::vector<Path> damaged;
};

// "12.3 MiB"
std::string size_text(uint64_t bytes);

void print_json(const tank::Cache& cache, const tank::Record& pulled);
void print_json(const std::vector<tank::Row>& rows);
void print_json(const std::vector<Finding>& findings);

}  // namespace camber::cli
