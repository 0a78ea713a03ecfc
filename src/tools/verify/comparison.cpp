#include "tools/verify/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/arrays/convert.h"

namespace camber {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A few runs only sample what rounding can do, so an output may stray these multiples of what they do.
constexpr double kElementMargin = 4;
constexpr double kOutputMargin = 2;

// Over the elements that are finite in both.
struct Distance {
  double largest = 0;
  double squared = 0;
};

Distance distance_between(const Tensor& a, const Tensor& b) {
  Distance distance;
  for (int64_t index = 0, size = a.size(); index < size; ++index) {
    const double gap = std::abs(exact_element(a, index) - exact_element(b, index));
    if (std::isfinite(gap)) distance = {std::max(distance.largest, gap), distance.squared + gap * gap};
  }
  return distance;
}

}  // namespace

Shape position_of(int64_t index, const Shape& shape) {
  Shape position = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) position[axis] = index / position[axis] % shape[axis];
  return position;
}

Comparison::Comparison(TensorSpec output, std::vector<OutputSlice> slices, Criterion criterion)
    : output_(std::move(output)), slices_(std::move(slices)), criterion_(criterion), slice_differs_(slices_.size()) {}

void Comparison::add(const Tensor& actual, const Tensor& expected, const std::string& occasion, Roundings roundings) {
  shape_ = actual.shape();
  std::erase_if(roundings.runs, [&](const Tensor& run) { return run.shape() != shape_; });
  if (shape_ != expected.shape()) {
    // A value on a threshold can decide a length.
    if (!roundings.runs.empty()) return add(actual, roundings.runs.front(), occasion, roundings);
    if (!wrong_length_.empty()) return;
    wrong_length_ = formatted("the shape is {}{}, expected {}", to_string(shape_),
                              occasion.empty() ? "" : " at " + occasion, to_string(expected.shape()));
    return;
  }
  Distance strayed;
  for (const Tensor& run : roundings.runs) {
    const auto [largest, squared] = distance_between(run, expected);
    strayed = {std::max(strayed.largest, largest), std::max(strayed.squared, squared)};
  }
  squared_rounding_ += strayed.squared;
  const bool shares_leeway =
      roundings.is_quantised && strayed.squared > 0 &&
      distance_between(actual, expected).squared <= kOutputMargin * kOutputMargin * strayed.squared;
  const double shared_leeway = shares_leeway ? kOutputMargin * strayed.largest : 0;

  const int64_t size = actual.size();
  for (int64_t index = 0; index < size; ++index) {
    ExactNumber wanted = exact_element(expected, index);
    // A reference in double precision can go where float32 rightly overflows.
    if (output_.dtype == DType::F32 && std::isinf(wanted.as<float>())) wanted = ExactNumber(wanted.as<float>());
    add_element(index, exact_element(actual, index), wanted, occasion, roundings.runs, shared_leeway);
  }
}

bool Comparison::is_within_tolerance(ExactNumber actual, ExactNumber expected, double leeway) const {
  if (!std::isfinite(actual.nearest()) || !std::isfinite(expected.nearest())) {
    return actual == expected || (std::isnan(actual.nearest()) && std::isnan(expected.nearest()));
  }
  return std::abs(actual - expected) <=
         criterion_.tolerance.atol + criterion_.tolerance.rtol * std::abs(expected.nearest()) + leeway;
}

bool Comparison::rounding_explains(int64_t index, ExactNumber actual, ExactNumber expected,
                                   const std::vector<Tensor>& roundings, double shared_leeway) const {
  // An integer may be a position, which has no neighbours.
  const double margin = is_float(output_.dtype) ? kElementMargin : 0;
  return std::ranges::any_of(roundings, [&](const Tensor& run) {
    const ExactNumber rounded = exact_element(run, index);
    const double strayed = std::isfinite(rounded - expected) ? std::abs(rounded - expected) : 0;
    return is_within_tolerance(actual, rounded) ||
           is_within_tolerance(actual, expected, std::max(margin * strayed, shared_leeway));
  });
}

void Comparison::add_element(int64_t index, ExactNumber actual, ExactNumber expected, const std::string& occasion,
                             const std::vector<Tensor>& roundings, double shared_leeway) {
  ++count_;
  if (std::isnan(actual.nearest()) && std::isnan(expected.nearest())) {
    ++both_nan_;
    return;
  }
  const double magnitude = std::isfinite(expected.nearest()) ? std::abs(expected.nearest()) : 0;
  squared_reference_ += magnitude * magnitude;
  if (actual == expected) return;

  const bool is_finite = std::isfinite(actual.nearest()) && std::isfinite(expected.nearest());
  const double error = is_finite ? std::abs(actual - expected) : kInfinity;
  const double allowed = criterion_.tolerance.atol + criterion_.tolerance.rtol * magnitude;
  const bool agrees = is_finite && error <= allowed;
  const bool is_explained = !agrees && rounding_explains(index, actual, expected, roundings, shared_leeway);
  if (is_finite || !is_explained) {
    largest_error_ = std::max(largest_error_, error);
    squared_error_ += error * error;
  }
  if (is_explained) ++explained_;
  if (agrees || is_explained) return;

  ++outside_;
  if (const OutputSlice* slice = slice_at(index, shape_)) slice_differs_[slice - slices_.data()] = true;
  const double excess = is_finite && allowed > 0 ? error / allowed : error;
  if (outside_ == 1 || excess > worst_.excess) worst_ = {excess, index, actual, expected, occasion, shape_};
}

double Comparison::relative_l2() const {
  return squared_error_ == 0 ? 0 : std::sqrt(squared_error_ / squared_reference_);
}

bool Comparison::differs() const {
  if (!wrong_length_.empty()) return true;
  if (!criterion_.relative_l2) return outside_ > 0;
  return !(std::sqrt(squared_error_) <=
           *criterion_.relative_l2 * std::sqrt(squared_reference_) + kOutputMargin * std::sqrt(squared_rounding_));
}

const OutputSlice* Comparison::slice_at(int64_t index, const Shape& shape) const {
  const auto found = std::ranges::find_if(slices_, [&](const OutputSlice& slice) {
    const int64_t column = index % shape.back();
    return slice.start <= column && column < slice.stop;
  });
  return found == slices_.end() ? nullptr : &*found;
}

std::string Comparison::describe_worst() const {
  const OutputSlice* slice = slice_at(worst_.index, worst_.shape);
  const int digits = is_float(output_.dtype) ? 9 : 20;
  std::string text =
      formatted("the worst is {}{}{}: {}, expected {}", to_string(position_of(worst_.index, worst_.shape)),
                slice != nullptr ? " in the slice " + in_quotes(slice->name) : "",
                worst_.occasion.empty() ? "" : " at " + worst_.occasion, worst_.actual.text(digits),
                worst_.expected.text(digits));
  std::vector<std::string> others;
  for (size_t index = 0; index < slices_.size(); ++index) {
    if (slice_differs_[index] && &slices_[index] != slice) others.push_back(in_quotes(slices_[index].name));
  }
  if (!others.empty() && !criterion_.relative_l2) text += "; other slices that differ: " + joined(others);
  return text;
}

std::string Comparison::describe_agreement() const {
  if (criterion_.relative_l2) {
    return formatted("its {} values match within a relative L2 error of {:g}{}", count_, *criterion_.relative_l2,
                     relative_l2() > *criterion_.relative_l2 ? ", plus what float32's rounding explains" : "");
  }
  const auto [atol, rtol] = criterion_.tolerance;
  const std::string limit = atol == 0 && rtol == 0 ? "exactly" : formatted("within atol {:g}, rtol {:g}", atol, rtol);
  if (explained_ == 0) return formatted("all {} values match {}", count_, limit);
  return formatted("{} values match {}, and float32's rounding explains the other {}", count_ - explained_, limit,
                   explained_);
}

std::string Comparison::summary() const {
  std::string text = formatted("output {}: ", in_quotes(output_.name));
  if (!wrong_length_.empty()) return text + wrong_length_;
  if (is_all_nan()) return text + "every value is NaN, as in the reference, so nothing could be compared";
  if (passed()) text += describe_agreement() + "; ";
  text += formatted("largest error {:.3g}, relative L2 error {:.3g}", largest_error_, relative_l2());
  if (both_nan_ > 0) text += formatted(", {} of {} values NaN in both", both_nan_, count_);
  if (passed()) return text;
  if (criterion_.relative_l2) return text + formatted(", above {:g}; {}", *criterion_.relative_l2, describe_worst());
  return text + formatted("; {} of {} values are outside atol {:g}, rtol {:g}; {}", outside_, count_,
                          criterion_.tolerance.atol, criterion_.tolerance.rtol, describe_worst());
}

}  // namespace camber
