// A variant's code and constants on a GPU.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "artifact/reader.h"
#include "runtime/cuda/stream.h"

namespace camber::cuda {

std::string target_for(int architecture);  // "cuda:sm_90"
int architecture_of(const Variant& variant);
bool starts_early(const Variant& variant);  // whether its kernels may start while those before them run

// Why the installed driver is too old for the form of `variant` that `gpu` would run, if it is.
std::optional<std::string> driver_objection(const Gpu& gpu, const Variant& variant);

class Program {
 public:
  Program(Stream& stream, const Artifact& artifact, const Variant& variant);

  FunctionHandle function(uint32_t kernel) const { return functions_[kernel]; }
  unsigned shared_bytes_for(const Variant& variant, const Launch& launch) const;
  Address address_of(const Range& constant) const;

 private:
  // The part of a section that the variant reads.
  struct Constants {
    uint64_t offset;
    DeviceMemory memory;
  };

  void upload_constants(Stream& stream, const Artifact& artifact, const Variant& variant);
  void load_modules(const Context& context, const Artifact& artifact, const Variant& variant);

  std::map<uint32_t, Constants> constants_;  // by section
  std::vector<Module> modules_;
  std::vector<FunctionHandle> functions_;
  uint64_t cores_ = 1;
  uint64_t shared_bytes_of_core_ = 0;  // none, unless blocks start early
};

}  // namespace camber::cuda
