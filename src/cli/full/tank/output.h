// What the tank's commands print.
#pragma once

#include "cli/command.h"
#include "tank/tree/machine.h"
#include "tank/upkeep.h"
#include "tools/tank/store.h"

namespace camber::cli {

// "12.3 MiB"
std::string size_text(uint64_t bytes);

void print_json(const Pulled& pulled);
void print_json(const std::vector<tank::Row>& rows);
void print_json(const std::vector<tank::Finding>& findings);

ExitStatus report(const tank::Mismatch& mismatch);

}  // namespace camber::cli
