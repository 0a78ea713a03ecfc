// A report as one HTML page that loads nothing and runs no script.
#pragma once

#include <string>

#include "tools/diff/report.h"

namespace camber::diff {

std::string page_of(const Report& report);

}  // namespace camber::diff
