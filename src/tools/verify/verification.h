// The checks that every kind of reference shares.
#pragma once

#include "tools/verify/comparison.h"
#include "tools/verify/verify.h"

namespace camber {

bool same_bits(const std::vector<Tensor>& a, const std::vector<Tensor>& b);

inline constexpr size_t kMostRoundedRuns = 8;

// Gives a step's outputs from runs of the reference that round as float32 may; see Roundings.
struct Rounder {
  std::function<std::vector<Tensor>(size_t run)> outputs_of;
  size_t most_runs = 0;
  bool is_quantised = false;
};

// Steps an artifact and compares its outputs with what the caller expects.
class Verification {
 public:
  Verification(Path artifact, const VerifyOptions& options);

  const Plan& plan() const { return session_.plan(); }
  const Variant& variant() const { return session_.variant(); }
  const Criterion& float_criterion() const { return float_criterion_; }

  // Whether any output has been outside its criterion.
  bool differs() const;

  // Starts a new sequence of steps, from zeroed states.
  void restart();

  // Returns the artifact's outputs. `rounder` is asked only while an output would fail, and never under the user's own
  // tolerance.
  std::vector<Tensor> step(const std::vector<Tensor>& inputs, const std::vector<Tensor>& expected,
                           const std::string& occasion, const Rounder& rounder = {});

  // Also runs the last sequence again, after a reset and after a reload, to see that it gives the same bits.
  VerifyReport finish();

 private:
  struct Step {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
  };

  Check check_repeat(std::string_view after);

  Path artifact_;
  LoadOptions load_;
  Session session_;
  bool has_own_tolerance_;
  Criterion float_criterion_;
  std::vector<Comparison> comparisons_;
  std::vector<Step> sequence_;
};

}  // namespace camber
