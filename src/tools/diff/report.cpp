#include "tools/diff/report.h"

#include <algorithm>
#include <cmath>

namespace camber::diff {

bool Report::passed() const { return gaps.empty() && std::ranges::all_of(outputs, &Output::passed); }

const Output* Report::first_past() const {
  const Output* first = nullptr;
  for (const Output& output : outputs) {
    if (!output.first_frame_past) continue;
    if (first == nullptr || output.first_index_past < first->first_index_past) first = &output;
  }
  return first;
}

std::optional<int64_t> Report::first_frame_past() const {
  const Output* first = first_past();
  return first != nullptr ? first->first_frame_past : std::nullopt;
}

std::string verdict_of(const Report& report) {
  const int64_t failed = std::ranges::count(report.outputs, false, &Output::passed);
  const std::string outputs = counted(std::ssize(report.outputs), "output");
  const std::string frames = counted(report.frames.size(), "frame");
  if (failed == 0) {
    const bool is_equal =
        std::ranges::none_of(report.outputs, [](const Output& each) { return each.worst.has_value(); });
    return formatted("{} {} over {}{}", outputs, is_equal ? "equal" : "within tolerance", frames,
                     report.gaps.empty() ? "" : ", but part of one recording is missing from the other");
  }
  std::string text = formatted("{} of {} failed over {}", failed, outputs, frames);
  if (const Output* first = report.first_past()) {
    text += formatted(", first at frame {} in {}", *first->first_frame_past, in_quotes(first->name));
  }
  return text;
}

std::string amount_text(double amount, std::string_view unit) {
  return formatted("{:.3g}{}{}", amount, unit.empty() ? "" : " ", unit);
}

std::string tolerance_text(const Tolerance& tolerance) {
  if (tolerance.rtol > 0) return formatted("{:g} + {:g}·|A|", tolerance.atol, tolerance.rtol);
  return tolerance.atol > 0 ? formatted("{:g}", tolerance.atol) : "exact";
}

std::string worst_text(const Output& output) {
  const WorstValue& worst = *output.worst;
  const std::string unit = worst.unit.empty() ? "" : " " + worst.unit;
  // Enough digits to tell the two apart.
  int digits = 6;
  while (digits < 17 && formatted("{:.{}g}", worst.a, digits) == formatted("{:.{}g}", worst.b, digits)) ++digits;
  std::string text = formatted("the worst is {}at frame {}: {:.{}g}{} in A, {:.{}g}{} in B",
                               worst.position.empty() ? "" : to_string(worst.position) + " ", worst.frame, worst.a,
                               digits, unit, worst.b, digits, unit);
  if (output.non_finite_unequal > 0) {
    text += formatted("; {} NaN or infinite and unequal", counted(output.non_finite_unequal, "value"));
  }
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace camber::diff
