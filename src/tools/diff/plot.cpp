#include "tools/diff/plot.h"

#include <algorithm>
#include <cmath>

namespace camber::diff {
namespace {

// A drawing is two units wide for each column, so that a column's middle is a whole number, and this high.
constexpr int kHeight = 500;

// 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (multiple * power >= least) return multiple * power;
  }
  return 10 * power;
}

struct Tick {
  double value;
  std::string label;
};

struct Axis {
  bool is_logarithmic = false;
  double bottom = 0;  // exponents, if logarithmic
  double top = 1;
  std::vector<Tick> ticks;

  // From the top. What lies beyond an end is drawn at that end.
  int y(double value) const {
    const double place = is_logarithmic ? std::log10(value) : value;
    const double share = (top / 2 - place / 2) / (top / 2 - bottom / 2);
    return static_cast<int>(std::lround(kHeight * (share > 0 ? std::min(share, 1.0) : 0)));
  }
};

// Its foot stands for zero, and for whatever is too far below the top to matter.
Axis logarithmic_axis(const Trace& trace, const std::vector<double>& marks) {
  constexpr int kMostDecades = 9;
  Range range;
  Range marked;
  for (const Range& column : trace) {
    if (column.low > 0) range.add(column.low);
    if (column.high > 0) range.add(column.high);
  }
  for (const double mark : marks) {
    if (mark > 0) marked.add(mark);
    if (mark > 0) range.add(mark);
  }
  if (range.empty()) range.add(1);
  const int top = static_cast<int>(std::floor(std::log10(range.high))) + 1;
  const auto exponent_under = [](double value) { return static_cast<int>(std::floor(std::log10(value))); };
  int lowest = std::max(exponent_under(range.low), top - kMostDecades);
  if (!marked.empty()) lowest = std::min(lowest, exponent_under(marked.low));
  const int step = divide_up(top - lowest, 4);
  const int steps = divide_up(top - lowest, step);
  Axis axis = {true, static_cast<double>(top - (steps + 1) * step), static_cast<double>(top), {{0, "0"}}};
  for (int exponent = top - steps * step; exponent <= top; exponent += step) {
    const double value = std::pow(10.0, exponent);
    axis.ticks.push_back(
        {value, exponent >= 0 && exponent <= 3 ? formatted("{:g}", value) : formatted("1e{}", exponent)});
  }
  return axis;
}

Axis linear_axis(const Values& values) {
  Range range;
  for (const Trace* trace : {&values.a, &values.b}) {
    for (const Range& column : *trace) {
      range.add(column.low);
      range.add(column.high);
    }
  }
  if (range.empty()) range.add(0);
  const double magnitude = std::max(std::abs(range.low), std::abs(range.high));
  const double step = round_step(std::max(range.high / 4 - range.low / 4, magnitude > 1e-300 ? magnitude * 1e-5 : 1));
  const double first = std::floor(range.low / step);
  const double last = std::max(std::ceil(range.high / step), first + 1);
  Axis axis = {false, first * step, last * step};
  for (int count = 0; count <= static_cast<int>(last - first); ++count) {
    const double value = (first + count) * step;
    axis.ticks.push_back({value, formatted("{:.6g}", value)});
  }
  return axis;
}

// Runs through both extremes of each column, and breaks at a column without a value.
std::string line_of(const Trace& trace, const Axis& axis, std::string_view style) {
  std::string path;
  std::optional<int> last;
  for (size_t column = 0; column < trace.size(); ++column) {
    if (trace[column].empty()) {
      last.reset();
      continue;
    }
    int from = axis.y(trace[column].low);
    int to = axis.y(trace[column].high);
    if (last && std::abs(*last - to) < std::abs(*last - from)) std::swap(from, to);
    path += last ? formatted("l2 {}", from - *last) : formatted("M{} {}h0", 2 * column + 1, from);
    if (to != from) path += formatted("v{}", to - from);
    last = to;
  }
  return formatted(R"(<path class="{}" d="{}"/>)", style, path);
}

// The whole range is faint, under a line through the greatest, which is what counts.
std::string difference_lines(const Trace& trace, const Axis& axis) {
  Trace peaks = trace;
  for (Range& column : peaks) {
    if (!column.empty()) column.low = column.high;
  }
  return line_of(trace, axis, "d") + line_of(peaks, axis, "peak");
}

template <class IsMarked>
std::string bands_of(const Trace& trace, const IsMarked& is_marked, std::string_view style) {
  std::string path;
  for (auto start = trace.begin(); (start = std::find_if(start, trace.end(), is_marked)) != trace.end();) {
    const auto stop = std::find_if_not(start, trace.end(), is_marked);
    path += formatted("M{0} 0h{1}v{2}h-{1}z", 2 * (start - trace.begin()), 2 * (stop - start), kHeight);
    start = stop;
  }
  return path.empty() ? "" : formatted(R"(<path class="{}" d="{}"/>)", style, path);
}

std::string past_bands(const Output& output) {
  return bands_of(output.past, [](const Range& column) { return !column.empty(); }, "past");
}

std::string non_finite_bands(const Trace& trace) {
  return bands_of(trace, [](const Range& column) { return column.has_non_finite; }, "nan");
}

std::string svg_of(size_t columns, const std::string& content) {
  return formatted(R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none" aria-hidden="true">{}</svg>)", 2 * columns,
                   kHeight, content);
}

double percent_across(const Timeline& frames, int column) { return 100 * (column + 0.5) / frames.columns(); }

std::string frame_labels(const Timeline& frames) {
  const int64_t first = frames.place(0);
  const size_t digits = formatted("{}", frames.place(frames.size() - 1)).size();
  const auto step = static_cast<uint64_t>(round_step(std::max(frames.span() / (digits > 7 ? 2 : 5), 1.0)));
  const uint64_t lead = first < 0 ? -static_cast<uint64_t>(first) % step : (step - first % step) % step;
  std::string labels;
  for (uint64_t offset = lead; static_cast<double>(offset) <= frames.span(); offset += step) {
    labels += formatted(R"(<span class="x" style="left:{:.1f}%">{}</span>)",
                        percent_across(frames, frames.column_at(static_cast<double>(offset))),
                        static_cast<int64_t>(first + offset));
    if (offset > UINT64_MAX - step) break;
  }
  return labels + formatted(R"(<span class="axis">{}</span>)", frames.is_by_id() ? "frame" : "row");
}

std::string plot_of(const Timeline& frames, const Axis& axis, const std::string& drawing, std::string labels = "") {
  std::string grid;
  for (const auto& [value, label] : axis.ticks) {
    grid += formatted("M0 {}h{}", axis.y(value), 2 * frames.columns());
    labels += formatted(R"(<span class="y" style="top:{:.1f}%">{}</span>)", 100.0 * axis.y(value) / kHeight, label);
  }
  return formatted(R"(<div class="plot">{}{}{}</div>)",
                   svg_of(frames.columns(), formatted(R"(<path class="grid" d="{}"/>)", grid) + drawing), labels,
                   frame_labels(frames));
}

}  // namespace

std::string difference_plot(const Timeline& frames, const Output& output) {
  // Each value has a tolerance of its own, and all of those lie between these two.
  const double tightest = output.tolerance.atol;
  const double loosest = tightest + output.tolerance.rtol * output.largest_magnitude;
  const Trace& trace = output.difference.trace;
  const Axis axis = logarithmic_axis(trace, {tightest, loosest});
  std::string drawing = past_bands(output) + non_finite_bands(trace);
  drawing += formatted(R"(<path class="limit" d="M0 {0}h{1}V{2}H0z"/><path class="edge" d="M0 {0}h{1}M0 {2}h{1}"/>)",
                       axis.y(loosest), 2 * frames.columns(), axis.y(tightest));
  drawing += difference_lines(trace, axis);
  if (!output.first_frame_past) return plot_of(frames, axis, drawing);

  const int column = frames.column(output.first_index_past);
  const double percent = percent_across(frames, column);
  drawing.insert(0, formatted(R"(<path class="first" d="M{} 0V{}"/>)", 2 * column + 1, kHeight));
  return plot_of(frames, axis, drawing,
                 formatted(R"(<span class="flag" style="left:{0:.1f}%;translate:-{0:.0f}%">first past: {1}</span>)",
                           percent, *output.first_frame_past));
}

std::string difference_plot(const Timeline& frames, const Difference& difference) {
  const Axis axis = logarithmic_axis(difference.trace, {});
  return plot_of(frames, axis, non_finite_bands(difference.trace) + difference_lines(difference.trace, axis));
}

std::string values_plot(const Timeline& frames, const Values& values) {
  const Axis axis = linear_axis(values);
  return plot_of(frames, axis,
                 non_finite_bands(values.a) + non_finite_bands(values.b) + line_of(values.a, axis, "a") +
                     line_of(values.b, axis, "b"));
}

std::string past_strip(const Output& output) { return svg_of(output.past.size(), past_bands(output)); }

}  // namespace camber::diff
