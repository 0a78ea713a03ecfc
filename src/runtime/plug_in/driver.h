// A plug-in's table of functions, with its failures as errors and its handles owned.
#pragma once

#include <camber/camber.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "base/error.h"
#include "runtime/forks.h"

namespace camber::plug_in {

class Driver;

struct Release {
  const Driver* driver = nullptr;
  void operator()(void* handle) const;
};
using Handle = std::unique_ptr<void, Release>;

// It lasts as long as the process.
class Driver {
 public:
  explicit Driver(const camber_driver& table);

  const camber_driver& table() const { return table_; }
  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const std::vector<std::string>& targets() const { return targets_; }
  CodeFormat code_format() const { return code_format_; }

  bool is_inherited() const noexcept { return maker_.is_inherited(); }

  // `doing` reads on from "failed to".
  template <class Function, class... Arguments>
  void call(const char* doing, Function camber_driver::* function, Arguments... arguments) const {
    if (is_inherited()) fail_as_forked();
    if (const char* cause = (table_.*function)(table_.context, arguments...)) {
      fail(ErrorKind::Device, "{} failed to {}: {}", name_, doing, cause);
    }
  }

  template <class Function, class... Arguments>
  Handle make(const char* doing, Function camber_driver::* function, Arguments... arguments) const {
    void* handle = nullptr;
    call(doing, function, arguments..., &handle);
    if (handle == nullptr) fail(ErrorKind::Device, "{} failed to {}: its driver gave a null handle", name_, doing);
    return Handle(handle, {this});
  }

  Handle record(std::span<const camber_launch> launches) const {
    return make("record launches", &camber_driver::record, launches.data(), launches.size());
  }

  void rebind(const Handle& recording, size_t index, const camber_launch& launch) const {
    call("rebind a launch", &camber_driver::rebind, recording.get(), index, &launch);
  }

 private:
  ProcessMark maker_;
  camber_driver table_;
  std::string name_;
  std::string description_;
  std::vector<std::string> targets_;
  CodeFormat code_format_ = CodeFormat::Elf;
};

}  // namespace camber::plug_in
