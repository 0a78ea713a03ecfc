// The search for one target on one device.
#pragma once

#include "compiler/compile.h"
#include "compiler/schedule/variations.h"
#include "runtime/session.h"

namespace camber {

// For each field, 0 keeps what the launch has and k takes its k-th variation.
using LaunchChoice = std::array<uint8_t, codegen::kFields.size()>;

struct Tuning {
  std::vector<LaunchChoice> choices;  // by launch
  double default_seconds = 0;         // of a whole step
  double tuned_seconds = 0;

  void apply(codegen::Schedule& schedule) const;
};

// Takes the fields in turn. For each it builds the whole model with every launch at its first variation, at its second,
// and so on, and times the launches inside whole steps, where their weights are as cold as they will be.
class Search {
 public:
  // Of the variants that `options` gives, the device takes one.
  Search(const Model& model, CompileOptions options, LoadOptions load);

  const Variant& variant() const { return default_.variant(); }
  Tuning run();

 private:
  Session build(const Tuning& tuning);
  void improve(Tuning& best, size_t field);
  std::vector<std::vector<double>> time_kernels(std::vector<Session>& trials) const;
  void time_steps(Tuning& tuning);

  const Model& model_;
  CompileOptions options_;
  decltype(CompileOptions::progress) progress_;
  LoadOptions load_;
  TemporaryFolder folder_;
  int builds_ = 0;
  std::map<std::string, codegen::Schedule> last_built_;  // by target
  Session default_;
};

}  // namespace camber
