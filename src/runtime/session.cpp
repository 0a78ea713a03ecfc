#include "runtime/session.h"

#include <cstring>

#include "artifact/kernel_abi.h"
#include "runtime/device_choice.h"
#include "runtime/exclusive_use.h"
#include "runtime/step_memory.h"

namespace camber {
namespace {

constexpr int kMostThreads = 1024;

using ArtifactOpener = std::function<Artifact()>;

class BytesInMemory final : public ByteSource {
 public:
  explicit BytesInMemory(SharedBytes bytes) : bytes_(std::move(bytes)) {
    ensure(reinterpret_cast<uintptr_t>(bytes_.data()) % abi::kAlignment == 0, "an artifact in memory is aligned");
  }

  uint64_t size() const override { return bytes_.size(); }
  SharedBytes read(uint64_t offset, uint64_t length) const override { return bytes_.slice(offset, length); }

 private:
  SharedBytes bytes_;
};

ArtifactOpener opener_of(const Path& path, const LoadOptions& options) {
  return [path, reading = options.streaming ? Reading::Streamed : Reading::Copied] { return Artifact(path, reading); };
}

ArtifactOpener opener_of(const SharedBytes& bytes, const std::string& name) {
  return [bytes, name] { return Artifact(std::make_unique<BytesInMemory>(bytes), name); };
}

}  // namespace

struct Session::Parts {
  Parts(const ArtifactOpener& open, const LoadOptions& options, std::span<const Backend> backends)
      : artifact(open()), sizes(artifact.plan().interface), memory(artifact.plan().interface) {
    const Interface& interface = artifact.plan().interface;
    for (const TensorSpec& output : interface.outputs) {
      if (bounded_axis(interface, output)) data_decided.push_back(output_shapes.size());
      output_shapes.push_back(output.shape);
    }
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

  static std::unique_ptr<Parts> load(const ArtifactOpener& open, const std::string& name, const LoadOptions& options,
                                     std::span<const Backend> backends) {
    check_timeout(options.load_timeout, "load_timeout");
    check_timeout(options.step_timeout, "step_timeout");
    if (!options.load_timeout) return std::make_unique<Parts>(open, options, backends);
    const auto loaded = std::make_shared<std::unique_ptr<Parts>>();
    const auto work = [loaded, open, options, owned = std::vector(backends.begin(), backends.end())] {
      *loaded = std::make_unique<Parts>(open, options, owned);
    };
    if (finishes_by(Deadline(options.load_timeout), work)) return std::move(*loaded);
    fail(ErrorKind::Deadline, "loading {} took longer than its load_timeout, {} s", in_quotes(name),
         *options.load_timeout);
  }

  StepStatus step(const SizedStep& step, const Deadline& deadline) {
    const ExclusiveUse use(busy);
    const std::shared_ptr<Queue> queue = executable->queue();
    sizes.choose(step.shapes);
    memory.take(step.inputs, step.outputs, sizes, queue.get());
    is_call_due = after_enqueue != nullptr;
    const StepStatus status = executable->run(
        {memory.inputs(), memory.outputs(), sizes, step.guard, parity, step.launch_seconds, deadline, enqueued});
    if (deadline.has_passed()) fail_as_late(deadline);
    enqueued();
    if (checks_indices) memory.check_indices();
    for (const size_t output : step.padded)
      pad(step.outputs[output], artifact.plan().interface.outputs[output], queue.get());
    keep_output_shapes();
    if (status == StepStatus::Committed) parity ^= 1;
    return status;
  }

  void pad(const OutputBuffer& buffer, const TensorSpec& spec, Queue* queue) const {
    const size_t start = sizes.bytes(spec);
    const size_t end = std::min(buffer.size, spec.bytes());
    if (start == end) return;
    if (buffer.location == Location::Host) {
      std::memset(static_cast<std::byte*>(buffer.data) + start, 0, end - start);
      return;
    }
    if (queue == nullptr) reject("a session on the cpu takes only buffers in host memory");
    queue->check_memory(buffer.data, end, "output", spec.name);
    queue->zero(buffer.data, start, end - start);
    static_cast<void>(queue->finish({}));
  }

  void keep_output_shapes() {
    const std::vector<TensorSpec>& outputs = artifact.plan().interface.outputs;
    for (size_t index = 0; index < outputs.size(); ++index) {
      for (size_t axis = 0; axis < outputs[index].sizes.size(); ++axis) {
        output_shapes[index][axis] = sizes.size_along(outputs[index], axis);
      }
    }
  }

  Artifact artifact;
  StepSizes sizes;
  StepMemory memory;
  std::vector<Shape> output_shapes;
  std::vector<size_t> data_decided;  // the outputs that have a reported size
  const Variant* variant = nullptr;
  std::string device;
  std::string device_reason;
  std::unique_ptr<Executable> executable;
  std::optional<double> step_timeout;
  std::function<void()> after_enqueue;
  bool is_call_due = false;
  const std::function<void()> enqueued = [this] {
    if (std::exchange(is_call_due, false)) after_enqueue();
  };
  bool checks_indices = true;
  unsigned parity = 0;
  std::atomic_flag busy;
};

Session::Session(const Path& artifact, const LoadOptions& options) : Session(artifact, options, built_in_backends()) {}

Session::Session(const Path& artifact, const LoadOptions& options, std::span<const Backend> backends)
    : parts_(Parts::load(opener_of(artifact, options), artifact.string(), options, backends)) {}

Session::Session(const SharedBytes& artifact, const std::string& name, const LoadOptions& options)
    : parts_(Parts::load(opener_of(artifact, name), name, options, built_in_backends())) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const Plan& Session::plan() const { return parts_->artifact.plan(); }
const Variant& Session::variant() const { return *parts_->variant; }
const std::string& Session::device() const { return parts_->device; }
const std::string& Session::device_reason() const { return parts_->device_reason; }

StepStatus Session::step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, StepGuard guard) {
  return step(inputs, outputs, guard, start_deadline());
}

Deadline Session::start_deadline() const { return Deadline(parts_->step_timeout); }

StepStatus Session::step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, StepGuard guard,
                         const Deadline& deadline) {
  return parts_->step({.inputs = inputs, .outputs = outputs, .padded = parts_->data_decided, .guard = guard}, deadline);
}

StepStatus Session::step(const SizedStep& step) {
  ensure(step.launch_seconds.empty() || step.launch_seconds.size() == variant().launches.size(),
         "a timed step has room for each launch");
  return parts_->step(step, start_deadline());
}

std::optional<double> Session::time_on_device() {
  const ExclusiveUse use(parts_->busy);
  return parts_->executable->time_launches(parts_->parity);
}

std::shared_ptr<Queue> Session::queue() const { return parts_->executable->queue(); }

const Shape& Session::output_shape(size_t index) const { return parts_->output_shapes.at(index); }

void Session::tolerate_bad_indices() { parts_->checks_indices = false; }

void Session::call_after_enqueue(std::function<void()> call) { parts_->after_enqueue = std::move(call); }

void Session::reset() {
  const ExclusiveUse use(parts_->busy);
  parts_->executable->zero_states();
}

}  // namespace camber
