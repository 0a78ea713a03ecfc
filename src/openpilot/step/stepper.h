// What both pipelines do with their session: hold its buffers, warp, step it under the non-finite guard, and parse.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "camera/warper.h"
#include "openpilot/step/parser.h"
#include "runtime/session.h"

namespace camber::openpilot {

// The value, for one step, of a model input that the pipeline knows nothing about.
struct NamedInput {
  std::string_view name;
  InputBuffer buffer;
};

class Stepper {
 public:
  // An artifact that was not compiled for `pipeline` is bad input. `warp_device` is as for Warper.
  Stepper(Session session, Pipeline pipeline, const std::string& warp_device);

  Session& session() { return session_; }
  const Session& session() const { return session_; }
  Result& result() { return result_; }
  const Result& result() const { return result_; }
  const Queue* warp_queue() const { return warper_.queue(); }

  const TensorSpec* find_input(std::string_view name) const;  // null if there is none

  // Reserves an input for the pipeline, and gives the place where it writes it.
  template <class T>
  std::span<T> claim(std::string_view name, DType dtype, int64_t count) {
    return {reinterpret_cast<T*>(claim_bytes(name, dtype, count)), static_cast<size_t>(count)};
  }

  // Likewise, but a step may give the input itself. Empty if the model has no such input, or one of another size.
  std::span<float> offer(std::string_view name, int64_t count);

  // Reserves the input of bytes that the warps fill. There is one layout for each warp of a step.
  void claim_for_warps(std::string_view name, int64_t count, std::span<const FrameLayout> layouts);

  void reserve_frames(std::span<const FrameLayout> layouts);  // for other layouts than those

  // An input that neither the pipeline nor `others` gives is zero, or bad input if it holds history. A step that is not
  // committed changes only `raw` and any further outputs.
  [[nodiscard]] StepStatus step(std::span<const WarpJob> warps, std::span<const NamedInput> others = {});

 private:
  enum class Source : uint8_t { Caller, CallerOrDefault, Pipeline };

  struct Input {
    std::vector<std::byte> bytes;
    Source source = Source::CallerOrDefault;
  };

  size_t index_of(std::string_view input) const;
  std::byte* claim_bytes(std::string_view name, DType dtype, int64_t count);
  StepStatus warp_and_run(std::span<const WarpJob> warps);

  Session session_;
  Result result_;
  Parser parser_;
  Warper warper_;
  size_t warped_input_ = 0;
  std::vector<Input> inputs_;
  std::vector<InputBuffer> input_buffers_;
  std::vector<OutputBuffer> output_buffers_;
};

// The outputs may not show such a number, but it would stay in the smoothed action, or as a false frame in the history.
void require_finite(double value, const char* name);
void require_finite(const WarpMatrix& matrix);

}  // namespace camber::openpilot
