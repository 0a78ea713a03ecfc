// What a comparison of two recordings found. A is the reference, and B is judged against it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/diff/trace.h"
#include "tools/verify/comparison.h"

namespace camber::diff {

// Of a difference that has one value for each frame. It is infinite where only one side is a finite number.
struct Difference {
  double largest = 0;
  int64_t largest_frame = 0;
  double typical = 0;  // the median
  Trace trace;
};

struct Values {
  Trace a;
  Trace b;
};

// A part of an output, or something that follows from it, in a physical unit. It informs, and is never judged.
struct Quantity {
  std::string name;
  std::string unit;
  Difference difference;
  std::optional<Values> values;  // of one that follows from the output
};

// The value furthest past its tolerance, or nearest to it.
struct WorstValue {
  double excess = 0;  // its difference as a multiple of what is allowed
  int64_t frame = 0;
  int64_t index = 0;  // within the frame
  Shape position;
  double a = 0;
  double b = 0;
  std::string unit;
};

struct Output {
  std::string name;
  std::optional<std::string> problem;  // why it could not be compared; the rest then means nothing
  Shape shape;                         // of one frame
  std::string unit;                    // empty unless it is known, and the same for every value
  Tolerance tolerance;
  double largest_magnitude = 0;  // in A
  Difference difference;         // the largest within each frame
  int64_t frames_past = 0;
  std::optional<int64_t> first_frame_past;
  int64_t first_index_past = 0;  // among the compared frames
  Trace past;                    // has a value where a frame is past the tolerance
  int64_t non_finite_unequal = 0;
  int64_t non_finite_equal = 0;
  std::optional<WorstValue> worst;  // none if all are equal
  std::optional<Values> values;     // of the worst value's element, on request
  std::vector<Quantity> quantities;

  bool passed() const { return !problem && frames_past == 0; }
};

struct Side {
  std::string path;
  int64_t frames = 0;
  bool has_ids = false;
  std::vector<int64_t> unmatched_frames;  // that the other lacks
  std::vector<std::string> unmatched_outputs;
  std::vector<std::pair<std::string, std::string>> facts;  // what it says of the model that made it
};

struct Report {
  Side a;
  Side b;
  Timeline frames;                   // that were compared
  std::vector<Output> outputs;       // the worst first
  std::vector<std::string> gaps;     // what one file lacks, where that fails the comparison
  std::vector<std::string> notes;    // what else the reader should know
  std::vector<std::string> ignored;  // outputs

  bool passed() const;
  const Output* first_past() const;  // the output that leaves its tolerance first, if any does
  std::optional<int64_t> first_frame_past() const;
};

// The wording that the terminal and the page share.
std::string verdict_of(const Report& report);
std::string amount_text(double amount, std::string_view unit = "");
std::string tolerance_text(const Tolerance& tolerance);
std::string worst_text(const Output& output);
std::string counted(int64_t count, std::string_view noun);

}  // namespace camber::diff
