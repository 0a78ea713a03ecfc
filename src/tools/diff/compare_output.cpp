#include "tools/diff/compare_output.h"

#include <algorithm>
#include <cmath>

#include "io/arrays/convert.h"
#include "tools/diff/units.h"

namespace camber::diff {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A frame of any output that has a meaning fits in one piece.
constexpr int64_t kPiece = 1 << 14;

// NaN and infinity are equal to themselves, and infinitely far from anything else.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values = tensor.to_doubles();
  // A NumPy bool can be any byte.
  if (tensor.dtype() == DType::Bool) std::ranges::replace_if(values, [](double value) { return value != 0; }, 1);
  return values;
}

Difference summarise(const Timeline& frames, std::vector<double> by_frame) {
  const auto largest = std::ranges::max_element(by_frame);
  Difference difference = {*largest, frames.id(largest - by_frame.begin()), 0, trace_of(frames, by_frame)};
  std::ranges::sort(by_frame);
  difference.typical = by_frame[(by_frame.size() - 1) / 2] / 2 + by_frame[by_frame.size() / 2] / 2;
  return difference;
}

class OutputComparison {
 public:
  OutputComparison(Output& output, const Timeline& frames, std::span<const double> speeds)
      : output_(output), frames_(frames), speeds_(speeds), meaning_(meaning_of(output.name, output.shape)) {
    if (speeds.empty()) meaning_.derived.clear();
    parts_.resize(meaning_.parts.size());
    derived_.resize(meaning_.derived.size());
    output_.past.resize(frames.columns());
  }

  void add_frame(int64_t index, FrameReader& a, FrameReader& b) {
    largest_.push_back(0);
    is_past_ = false;
    for (int64_t start = 0, size = element_count(output_.shape); start < size; start += kPiece) {
      add_piece(index, start, a.read(index, kPiece), b.read(index, kPiece));
    }
    if (!is_past_) return;
    output_.past[frames_.column(index)].add(1);
    if (output_.frames_past++ > 0) return;
    output_.first_frame_past = frames_.id(index);
    output_.first_index_past = index;
  }

  void finish() {
    output_.unit = meaning_.unit;
    output_.difference = summarise(frames_, std::move(largest_));
    if (auto& worst = output_.worst) {
      worst->position = position_of(worst->index, output_.shape);
      worst->unit = meaning_.unit_at(worst->position.empty() ? 0 : worst->position.back());
    }
    for (size_t i = 0; i < derived_.size(); ++i) {
      const auto& [a, b] = derived_[i];
      std::vector<double> distances(a.size());
      std::ranges::transform(a, b, distances.begin(), distance);
      output_.quantities.push_back({meaning_.derived[i].name, meaning_.derived[i].unit, summarise(frames_, distances),
                                    Values{trace_of(frames_, a), trace_of(frames_, b)}});
    }
    for (size_t i = 0; i < parts_.size(); ++i) {
      output_.quantities.push_back({meaning_.parts[i].name, meaning_.parts[i].unit, summarise(frames_, parts_[i])});
    }
  }

 private:
  void add_piece(int64_t index, int64_t start, const Tensor& a_piece, const Tensor& b_piece) {
    const std::vector<double> a = values_of(a_piece);
    const std::vector<double> b = values_of(b_piece);
    const auto is_wide = [](DType type) { return type == DType::I64 || type == DType::U64; };
    const bool may_round = is_wide(a_piece.dtype()) || is_wide(b_piece.dtype());
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      double error = distance(a[i], b[i]);
      if (may_round && std::isfinite(error)) {
        error = std::abs(exact_element(a_piece, i) - exact_element(b_piece, i));
      }
      add_value(index, start + i, a[i], b[i], error);
    }
    add_parts(a, b);
    add_derived(index, a, b);
  }

  void add_value(int64_t index, int64_t element, double a, double b, double error) {
    const double magnitude = std::isfinite(a) ? std::abs(a) : 0;
    output_.largest_magnitude = std::max(output_.largest_magnitude, magnitude);
    const bool is_finite = std::isfinite(a) && std::isfinite(b);
    if (!is_finite) ++(error == 0 ? output_.non_finite_equal : output_.non_finite_unequal);
    if (error == 0) return;

    const double allowed = output_.tolerance.atol + output_.tolerance.rtol * magnitude;
    const double excess = is_finite && allowed > 0 ? error / allowed : kInfinity;
    largest_.back() = std::max(largest_.back(), error);
    is_past_ |= !is_finite || error > allowed;
    if (output_.worst && std::pair(excess, error) <= std::pair(output_.worst->excess, worst_error_)) return;
    output_.worst = {.excess = excess, .frame = frames_.id(index), .index = element, .a = a, .b = b};
    worst_error_ = error;
  }

  void add_parts(const std::vector<double>& a, const std::vector<double>& b) {
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = meaning_.parts[i];
      double largest = 0;
      for (int64_t row = 0; row < std::ssize(a); row += output_.shape.back()) {
        for (int64_t at = row + part.start; at < row + part.stop; ++at)
          largest = std::max(largest, distance(a[at], b[at]));
      }
      parts_[i].push_back(largest);
    }
  }

  void add_derived(int64_t index, const std::vector<double>& a, const std::vector<double>& b) {
    if (derived_.empty()) return;
    const std::vector<float> a_frame(a.begin(), a.end());
    const std::vector<float> b_frame(b.begin(), b.end());
    for (size_t i = 0; i < derived_.size(); ++i) {
      derived_[i].first.push_back(meaning_.derived[i].value(a_frame, speeds_[index]));
      derived_[i].second.push_back(meaning_.derived[i].value(b_frame, speeds_[index]));
    }
  }

  using Series = std::vector<double>;  // a value for each frame so far

  Output& output_;
  const Timeline& frames_;
  std::span<const double> speeds_;
  Meaning meaning_;
  Series largest_;
  std::vector<Series> parts_;
  std::vector<std::pair<Series, Series>> derived_;
  bool is_past_ = false;  // the present frame
  double worst_error_ = 0;
};

}  // namespace

Output compare_output(const std::string& name, const Alignment& rows, const Timeline& frames,
                      const Tolerances& tolerances, std::span<const double> speeds) {
  FrameReader a(rows.a, name);
  FrameReader b(rows.b, name);
  Output output = {.name = name, .shape = a.shape()};
  if (a.shape() != b.shape()) {
    output.problem = formatted("a frame is {} in A, but {} in B", to_string(a.shape()), to_string(b.shape()));
    return output;
  }
  output.tolerance =
      tolerances.own.value_or(is_float(a.dtype()) && is_float(b.dtype()) ? tolerances.floats : Tolerance{});

  OutputComparison comparison(output, frames, speeds);
  for (int64_t index = 0; index < frames.size(); ++index) comparison.add_frame(index, a, b);
  a.finish();
  b.finish();
  comparison.finish();
  if (output.non_finite_equal > 0 && output.non_finite_equal == frames.size() * element_count(output.shape)) {
    output.problem = "every value is NaN or infinite in both, so nothing could be compared";
  }
  return output;
}

std::vector<double> element_over_time(const Rows& rows, const std::string& name, int64_t element) {
  FrameReader reader(rows, name);
  std::vector<double> values;
  for (int64_t index = 0; index < std::ssize(rows.chosen); ++index) {
    for (int64_t left = element; left > 0; left -= kPiece) reader.read(index, std::min(left, kPiece));
    values.push_back(values_of(reader.read(index, 1))[0]);
  }
  reader.finish();
  return values;
}

}  // namespace camber::diff
