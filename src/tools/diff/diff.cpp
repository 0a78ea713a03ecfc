#include "tools/diff/diff.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "openpilot/step/plan.h"
#include "tools/diff/compare_output.h"
#include "tools/diff/provenance.h"
#include "tools/diff/units.h"

namespace camber::diff {
namespace {

using Names = std::vector<std::string>;

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool matches_any(const Names& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, name); });
}

std::string listed(const Names& names) { return names.empty() ? "none" : joined(names, ", ", in_quotes); }

Names outputs_of_either(const NpzFile& a, const NpzFile& b) {
  Names names = a.names();
  std::ranges::copy_if(b.names(), std::back_inserter(names), [&](const std::string& name) { return !a.has(name); });
  std::erase(names, kFrameIds);
  return names;
}

// A mistyped name must not leave an output unchecked, or checked too loosely.
void check_options(const Options& options, const Names& names, Report& report) {
  const auto is_used = [&](const std::string& pattern) {
    return std::ranges::any_of(names, [&](const std::string& name) { return matches(pattern, name); });
  };
  const auto require_used = [&](std::string_view flag, const std::string& pattern) {
    if (!is_used(pattern)) reject("{} {} matches no output; there are {}", flag, in_quotes(pattern), listed(names));
  };
  const auto require_valid = [](const Tolerance& tolerance) {
    for (const double term : {tolerance.atol, tolerance.rtol}) {
      if (!std::isfinite(term) || term < 0) reject("a tolerance must be zero or more, not {}", term);
    }
  };
  require_valid(options.tolerance);
  for (const auto& [pattern, tolerance] : options.own_tolerances) {
    require_valid(tolerance);
    require_used("--tolerance", pattern);
  }
  for (const std::string& pattern : options.only) require_used("--only", pattern);
  for (const std::string& pattern : options.ignore) {
    if (!is_used(pattern)) report.notes.push_back(formatted("--ignore {} matches no output", in_quotes(pattern)));
  }
}

Names choose_outputs(const NpzFile& a, const NpzFile& b, const Options& options, Report& report) {
  const Names names = outputs_of_either(a, b);
  check_options(options, names, report);
  Names common;
  for (const std::string& name : names) {
    if ((!options.only.empty() && !matches_any(options.only, name)) || matches_any(options.ignore, name)) {
      report.ignored.push_back(name);
    } else {
      (!b.has(name) ? report.a.unmatched_outputs : !a.has(name) ? report.b.unmatched_outputs : common).push_back(name);
    }
  }
  if (common.empty()) {
    reject("no {}output is in both files: {} has {}, and {} has {}", report.ignored.empty() ? "" : "chosen ",
           in_quotes(report.a.path), listed(report.a.unmatched_outputs), in_quotes(report.b.path),
           listed(report.b.unmatched_outputs));
  }
  return common;
}

// "3, 7 to 12, 40, ..."
std::string runs_of(const std::vector<int64_t>& ids) {
  constexpr size_t kMostRuns = 5;
  Names runs;
  for (size_t first = 0, last = 0; first < ids.size(); first = ++last) {
    if (runs.size() == kMostRuns) return joined(runs) + ", ...";
    while (last + 1 < ids.size() && ids[last + 1] - 1 == ids[last]) ++last;
    runs.push_back(first == last ? formatted("{}", ids[first]) : formatted("{} to {}", ids[first], ids[last]));
  }
  return joined(runs);
}

// B must have all that A has. It may have more, except for rows without ids: nothing says which of those are extra.
void report_unmatched(const Options& options, Report& report) {
  const auto add = [&](bool fails, std::string text) {
    (fails && !options.allow_missing ? report.gaps : report.notes).push_back(std::move(text));
  };
  for (const Side* side : {&report.a, &report.b}) {
    const bool is_a = side == &report.a;
    const char* letter = is_a ? "A" : "B";
    if (const auto& frames = side->unmatched_frames; !frames.empty()) {
      add(is_a || !report.a.has_ids || !report.b.has_ids,
          formatted("only {} has {}: {}", letter, counted(std::ssize(frames), "frame"), runs_of(frames)));
    }
    if (const Names& names = side->unmatched_outputs; !names.empty()) {
      add(is_a || !options.only.empty(),
          formatted("only {} has {}: {}", letter, counted(std::ssize(names), "output"), listed(names)));
    }
  }
}

// One element of an output over time: from A or else B, even if that output is not compared. Empty if neither has it
// in this shape, with a row for each frame.
std::vector<double> series_in_either(const Alignment& rows, const Report& report, const char* name, const Shape& shape,
                                     int64_t element) {
  for (const auto& [own, side] : {std::pair(&rows.a, &report.a), std::pair(&rows.b, &report.b)}) {
    if (!own->file.has(name)) continue;
    const Shape whole = ArrayReader(own->file, name).shape();
    if (own->has_frame_axis && (whole.empty() || whole[0] != side->frames)) continue;
    if (FrameReader(*own, name).shape() == shape) return element_over_time(*own, name, element);
  }
  return {};
}

// Those that the steps used, or if neither file records them, a plan's estimates.
std::vector<double> speeds_of(const Alignment& rows, const Report& report) {
  std::vector<double> speeds = series_in_either(rows, report, "speed", {}, 0);
  if (!speeds.empty()) return speeds;
  return series_in_either(rows, report, kPlan, {openpilot::kPlanRows, openpilot::kPlanColumns},
                          openpilot::kForwardSpeed);
}

Tolerances tolerances_for(const std::string& name, const Options& options) {
  Tolerances tolerances = {options.tolerance};
  for (const auto& [pattern, tolerance] : options.own_tolerances) {
    if (matches(pattern, name)) tolerances.own = tolerance;
  }
  return tolerances;
}

// Agreement that proves less than it seems to.
void add_notes(const Output& output, Report& report) {
  if (output.non_finite_equal > 0 && !output.problem) {
    report.notes.push_back(formatted("{} has {} NaN or infinite alike in both", in_quotes(output.name),
                                     counted(output.non_finite_equal, "value")));
  }
  if (output.unit == "1/m" && output.largest_magnitude == 0 && !output.worst) {
    report.notes.push_back(in_quotes(output.name) + " is always 0 in both, as it is for a car that stands");
  }
}

// A flag that must be exact has no excess to rank it by, and mostly follows from the floats that it is put after.
auto severity_of(const Output& output) {
  const bool is_ranked = output.worst && std::isfinite(output.worst->excess);
  return std::tuple(!output.passed(), output.problem.has_value(), output.non_finite_unequal > 0,
                    is_ranked ? output.worst->excess : 0, output.frames_past);
}

}  // namespace

Report compare_recordings(const Path& a_path, const Path& b_path, const Options& options) {
  const NpzFile a(a_path);
  const NpzFile b(b_path);
  Report report = {{a_path.string()}, {b_path.string()}};
  report.a.facts = Provenance::of(a).facts;
  report.b.facts = Provenance::of(b).facts;
  const Names names = choose_outputs(a, b, options, report);
  const Alignment rows = align(a, b, names, options.by_row, report);
  report_unmatched(options, report);
  if (std::filesystem::equivalent(a_path, b_path)) report.notes.emplace_back("A and B are the same file");

  const std::vector<double> speeds = speeds_of(rows, report);
  for (const std::string& name : names) {
    if (options.progress) options.progress(std::ssize(report.outputs), std::ssize(names));
    Output output = compare_output(name, rows, report.frames, tolerances_for(name, options), speeds);
    if (options.with_values && output.worst) {
      output.values = {trace_of(report.frames, element_over_time(rows.a, name, output.worst->index)),
                       trace_of(report.frames, element_over_time(rows.b, name, output.worst->index))};
    }
    add_notes(output, report);
    report.outputs.push_back(std::move(output));
  }
  const auto is_empty = [](const Output& output) { return !output.problem && element_count(output.shape) == 0; };
  if (std::ranges::all_of(report.outputs, is_empty)) reject("every output is empty, so there is nothing to compare");
  std::ranges::sort(report.outputs, [](const Output& x, const Output& y) {
    return severity_of(x) != severity_of(y) ? severity_of(x) > severity_of(y) : x.name < y.name;
  });
  return report;
}

}  // namespace camber::diff
