#include "runtime/session.h"

#include <numeric>

#include "runtime/device_choice.h"
#include "runtime/exclusive_use.h"
#include "runtime/overlaps.h"
#include "runtime/step_report.h"

namespace camber {
namespace {

constexpr int kMostThreads = 1024;

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <class Pointer>
void check_buffers(std::string_view role, std::span<const Buffer<Pointer>> buffers,
                   const std::vector<TensorSpec>& specs) {
  if (buffers.size() != specs.size()) {
    reject("the model has {} {}s, but {} were given", specs.size(), role, buffers.size());
  }
  for (size_t index = 0; index < specs.size(); ++index) {
    const TensorSpec& spec = specs[index];
    const Buffer<Pointer>& buffer = buffers[index];
    if (buffer.size != spec.bytes()) {
      reject("the {} {} is {} {}, which takes {} bytes, but its buffer has {}", role, in_quotes(spec.name),
             name_of(spec.dtype), to_string(spec.shape), spec.bytes(), buffer.size);
    }
    if (buffer.size == 0) continue;
    if (buffer.data == nullptr) reject("the buffer of the {} {} is null", role, in_quotes(spec.name));
    if (address_of(buffer.data) % size_of(spec.dtype) != 0) {
      reject("the buffer of the {} {} is not aligned to {} bytes", role, in_quotes(spec.name), size_of(spec.dtype));
    }
  }
}

// Kernels use a bool's byte as a number, so a mask of 255s would give wrong results.
void check_bools(std::span<const InputBuffer> inputs, const std::vector<TensorSpec>& specs) {
  for (size_t index = 0; index < specs.size(); ++index) {
    const auto& [data, size, location] = inputs[index];
    if (specs[index].dtype != DType::Bool || location != Location::Host) continue;
    const auto* bytes = static_cast<const uint8_t*>(data);
    if (std::reduce(bytes, bytes + size, uint8_t{0}, std::bit_or<uint8_t>()) > 1) {
      reject("the input {} is bool, but holds a byte that is neither 0 nor 1", in_quotes(specs[index].name));
    }
  }
}

[[noreturn]] void reject_overlap(const Overlap& overlap, const Interface& interface) {
  const size_t inputs = interface.inputs.size();
  const auto describe = [&](size_t number) {
    return number < inputs ? describe_buffer("input", interface.inputs[number].name)
                           : describe_buffer("output", interface.outputs[number - inputs].name);
  };
  reject("the buffer of the {} overlaps that of the {}", describe(overlap.second), describe(overlap.first));
}

}  // namespace

struct Session::Parts {
  Parts(const Path& path, const LoadOptions& options, std::span<const Backend> backends)
      : artifact(path, options.streaming ? Reading::Streamed : Reading::Copied),
        report(artifact.plan().interface),
        overlaps(artifact.plan().interface.inputs.size() + artifact.plan().interface.outputs.size()) {
    if (options.threads < 1 || options.threads > kMostThreads) {
      reject("the number of threads must be from 1 to {}, not {}", kMostThreads, options.threads);
    }
    DeviceChoice choice = choose_device(artifact.plan(), artifact.name(), options, backends);
    try {
      take(choice, options);
    } catch (const UnfitVariant& objection) {
      if (choice.spare == nullptr) throw;
      choice.variant = choice.spare;
      choice.passed_over(objection.what());
      take(choice, options);
    }
    artifact.close();
    step_timeout = options.step_timeout;
    note = options.note;
  }

  void take(const DeviceChoice& choice, const LoadOptions& options) {
    variant = choice.variant;
    device = choice.device->name();
    device_reason = choice.reason;
    if (choice.had_alternatives && options.note) {
      options.note(formatted("running on {} ({}) because {}", device, variant->target, device_reason));
    }
    executable = choice.device->load(artifact, *variant, options);
  }

  static std::unique_ptr<Parts> load(const Path& path, const LoadOptions& options, std::span<const Backend> backends) {
    check_timeout(options.load_timeout, "load_timeout");
    check_timeout(options.step_timeout, "step_timeout");
    if (!options.load_timeout) return std::make_unique<Parts>(path, options, backends);
    const auto loaded = std::make_shared<std::unique_ptr<Parts>>();
    const auto work = [loaded, path, options, owned = std::vector(backends.begin(), backends.end())] {
      *loaded = std::make_unique<Parts>(path, options, owned);
    };
    if (finishes_by(Deadline(options.load_timeout), work)) return std::move(*loaded);
    fail(ErrorKind::Deadline, "loading {} took longer than its load_timeout, {} s", in_quotes(path.string()),
         *options.load_timeout);
  }

  StepStatus step(StepRequest request) {
    const ExclusiveUse use(busy);
    const Interface& interface = artifact.plan().interface;
    check_buffers("input", request.inputs, interface.inputs);
    check_bools(request.inputs, interface.inputs);
    check_buffers("output", request.outputs, interface.outputs);
    if (const auto overlap = overlaps.find(request.inputs, request.outputs, executable->queue().get())) {
      reject_overlap(*overlap, interface);
    }
    request.parity = parity;
    request.outputs = report.after(request.outputs);
    const StepStatus status = executable->run(request);
    if (request.deadline.has_passed()) fail_as_late(request.deadline);
    if (checks_indices) report.check_indices();
    report.read_lengths();
    if (status == StepStatus::Committed) parity ^= 1;
    return status;
  }

  Artifact artifact;
  StepReport report;
  OverlapFinder overlaps;
  const Variant* variant = nullptr;
  std::string device;
  std::string device_reason;
  std::unique_ptr<Executable> executable;
  std::optional<double> step_timeout;
  std::function<void(const std::string&)> note;
  bool checks_indices = true;
  unsigned parity = 0;
  std::atomic_flag busy;
};

Session::Session(const Path& artifact, const LoadOptions& options) : Session(artifact, options, built_in_backends()) {}

Session::Session(const Path& artifact, const LoadOptions& options, std::span<const Backend> backends)
    : parts_(Parts::load(artifact, options, backends)) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const Plan& Session::plan() const { return parts_->artifact.plan(); }
const Variant& Session::variant() const { return *parts_->variant; }
const std::string& Session::device() const { return parts_->device; }
const std::string& Session::device_reason() const { return parts_->device_reason; }

void Session::note_fallback(const std::string& text) {
  parts_->device_reason += "; " + text;
  if (parts_->note) parts_->note(text);
}

StepStatus Session::step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, StepGuard guard) {
  return step(inputs, outputs, guard, start_deadline());
}

Deadline Session::start_deadline() const { return Deadline(parts_->step_timeout); }

StepStatus Session::step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, StepGuard guard,
                         const Deadline& deadline) {
  return parts_->step({.inputs = inputs, .outputs = outputs, .guard = guard, .deadline = deadline});
}

StepStatus Session::timed_step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                               std::span<double> launch_seconds) {
  ensure(launch_seconds.size() == variant().launches.size(), "a timed step has room for each launch");
  return parts_->step(
      {.inputs = inputs, .outputs = outputs, .launch_seconds = launch_seconds, .deadline = start_deadline()});
}

std::optional<double> Session::time_on_device() {
  const ExclusiveUse use(parts_->busy);
  return parts_->executable->time_launches(parts_->parity);
}

std::shared_ptr<Queue> Session::queue() const { return parts_->executable->queue(); }

const Shape& Session::output_shape(size_t index) const { return parts_->report.shape_of(index); }

void Session::tolerate_bad_indices() { parts_->checks_indices = false; }

void Session::reset() {
  const ExclusiveUse use(parts_->busy);
  parts_->executable->zero_states();
}

}  // namespace camber
