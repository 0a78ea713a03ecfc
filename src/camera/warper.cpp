#include "camera/warper.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "camera/warp_task.h"
#include "runtime/device_choice.h"
#include "runtime/opencl/opencl_device.h"

namespace camber {
namespace {

BuiltInKernel warp_kernel() {
  return {
      "camber_warp_frame",
      {
#include "warp_kernel_ptx.inc"
      },
#include "warp_kernel_cl.inc"
      ,
      {
#include "warp_kernel_amd.inc"
      },
  };
}

CamberWarpTask task_for(const WarpJob& job, size_t view_offset) {
  const NV12Layout& layout = *job.layout;
  const bool is_bilinear = job.warp.interpolation != Interpolation::Nearest;
  const int divisor = job.planes == Planes::Luma ? 1 : 2;
  const int without_fill = job.warp.interpolation == Interpolation::Bilinear ? 0 : -1;
  CamberWarpTask task = {.luma = {{}, static_cast<int>(layout.size().width), static_cast<int>(layout.size().height)},
                         .row_stride = static_cast<int>(layout.stride()),
                         .uv_offset = static_cast<int>(layout.uv_offset()),
                         .view_offset = static_cast<unsigned>(view_offset),
                         .width = static_cast<unsigned>(job.warp.size.width / divisor),
                         .height = static_cast<unsigned>(job.warp.size.height / divisor),
                         .planes = job.planes == Planes::Luma ? 1U : 6U,
                         .is_bilinear = is_bilinear ? 1 : 0,
                         .fill = job.planes == Planes::Luma && job.fill ? *job.fill : without_fill};
  std::ranges::copy(job.warp.matrix, task.luma.matrix);
  return task;
}

size_t view_bytes_of(const WarpJob& job) { return view_bytes(job.warp.size, job.planes); }

bool read_the_same(const WarpJob& a, const WarpJob& b) {
  return a.frame.bytes.data() == b.frame.bytes.data() && a.frame.location == b.frame.location && a.layout == b.layout &&
         a.planes == b.planes;
}

void warp_on_cpu(const WarpJob& job, void* view) {
  const std::span bytes(static_cast<uint8_t*>(view), view_bytes_of(job));
  if (job.planes == Planes::Luma) return warp_luma(job.frame.bytes, *job.layout, job.warp, job.fill, bytes);
  warp_yuv420(job.frame.bytes, *job.layout, job.warp, bytes);
}

// "cuda" is any GPU, so it is the reader's if that is one.
bool is_name_of(const std::string& name, const Queue& queue) {
  return queue.device() == name || queue.device().starts_with(name + ":");
}

struct SharedWarper {
  explicit SharedWarper(const Device& device) : warper(device.make_queue()) {}

  std::string run_into(const WarpJob& job, OutputBuffer view) {
    const std::scoped_lock lock(turn);
    warper.run_into(job, view);
    return warper.note();
  }

  Warper warper;
  std::mutex turn;
};

SharedWarper& shared_warper(const std::string& device) {
  static std::mutex mutex;
  static auto& warpers = *new std::map<std::string, SharedWarper>;  // at exit, a driver may have gone first
  const std::scoped_lock lock(mutex);
  if (!warpers.contains(device)) warpers.try_emplace(device, *devices_named(device, built_in_backends()).front());
  return warpers.at(device);
}

// Only the latest is kept, since it holds on to the caller's context.
std::shared_ptr<SharedWarper> shared_warper(const std::string& device, void* opencl_queue) {
  static std::mutex mutex;
  static auto& latest = *new std::shared_ptr<SharedWarper>;
  const std::scoped_lock lock(mutex);
  const Queue* queue = latest == nullptr ? nullptr : latest->warper.queue();
  if (queue == nullptr || queue->handle() != opencl_queue || (device != "auto" && !is_name_of(device, *queue))) {
    latest = std::make_shared<SharedWarper>(*opencl_device_behind(opencl_queue, device));
  }
  return latest;
}

bool is_the_host(const std::string& device) { return device == "cpu" || device == "auto"; }

}  // namespace

struct Warper::Accelerator {
  void grow(std::unique_ptr<Mirror>& mirror, size_t size) const {
    if (mirror == nullptr || mirror->host().size() < size) mirror = queue->make_mirror(size);
  }

  std::shared_ptr<Queue> queue;
  std::unique_ptr<QueuedKernel> kernel;  // null if it only reads the views
  std::unique_ptr<Mirror> views;
  std::vector<std::unique_ptr<Mirror>> frames;
};

Warper::Warper(const std::string& device, const std::shared_ptr<Queue>& reader)
    : takes_host_frames_(!is_the_host(device)),
      reads_views_(reader != nullptr && (is_the_host(device) || is_name_of(device, *reader))) {
  if (!reads_views_ && !takes_host_frames_) return;
  accelerator_.reset(
      new Accelerator{reads_views_ ? reader : devices_named(device, built_in_backends()).front()->make_queue()});
  if (device != "cpu") load_kernel();
}

Warper::Warper(std::shared_ptr<Queue> worker)
    : accelerator_(new Accelerator{std::move(worker)}), takes_host_frames_(true) {
  load_kernel();
}

void Warper::load_kernel() {
  if (!accelerator_->queue->divides_exactly()) {
    note_ = formatted("the warp runs on the cpu, since {} has no correctly rounded division and would give other bytes",
                      accelerator_->queue->device());
    takes_host_frames_ = false;
    return;
  }
  try {
    accelerator_->kernel = accelerator_->queue->load(warp_kernel());
  } catch (const Error&) {
    if (takes_host_frames_) throw;
    why_no_kernel_ = std::current_exception();  // no fault, unless a frame comes in the device's memory
  }
}

void Warper::ReleaseWhenIdle::operator()(Accelerator* accelerator) const {
  const std::shared_ptr<Queue> queue = accelerator->queue;
  release_when_idle(queue, std::shared_ptr<Accelerator>(accelerator));
}

const Queue* Warper::queue() const {
  const bool is_meant_to_warp = accelerator_ != nullptr && (accelerator_->kernel || why_no_kernel_ || !note_.empty());
  return is_meant_to_warp ? accelerator_->queue.get() : nullptr;
}

void Warper::reserve(size_t view_bytes, std::span<const NV12Layout> layouts) {
  if (accelerator_ == nullptr) return views_.resize(view_bytes);
  accelerator_->grow(accelerator_->views, view_bytes);
  if (!takes_host_frames_) return;
  accelerator_->frames.resize(std::max(accelerator_->frames.size(), layouts.size()));
  for (size_t slot = 0; slot < layouts.size(); ++slot) {
    accelerator_->grow(accelerator_->frames[slot], layouts[slot].end_of_pixels());
  }
}

InputBuffer Warper::run(std::span<const WarpJob> jobs, const Deadline& deadline) {
  size_t total = 0;
  for (const WarpJob& job : jobs) {
    check(job, view_bytes_of(job));
    total += view_bytes_of(job);
  }
  if (accelerator_ != nullptr) return run_with_accelerator(jobs, total, deadline);
  ensure(total <= views_.size(), "a warper has room for its views");
  uint8_t* view = views_.data();
  for (const WarpJob& job : jobs) warp_on_cpu(job, std::exchange(view, view + view_bytes_of(job)));
  return {views_.data(), total};
}

InputBuffer Warper::run_with_accelerator(std::span<const WarpJob> jobs, size_t total, const Deadline& deadline) {
  Mirror& views = *accelerator_->views;
  ensure(total <= views.host().size(), "a warper has room for its views");
  // Work that was given up may still be there, and must not pile up.
  if (!accelerator_->queue->finish(deadline)) fail_as_late(deadline);

  size_t offset = 0;
  const void* frame = nullptr;
  for (size_t slot = 0; slot < jobs.size(); ++slot) {
    const WarpJob& job = jobs[slot];
    if (is_for_accelerator(job)) {
      if (slot == 0 || !read_the_same(job, jobs[slot - 1])) frame = frame_on_accelerator(job, slot, deadline);
      launch(job, frame, views.device(), offset);
    } else {
      warp_on_host(job, views.host().data() + offset, deadline);
      if (reads_views_) views.upload(offset, view_bytes_of(job));
    }
    offset += view_bytes_of(job);
  }
  if (reads_views_) return {views.device(), total, Location::Device};
  if (takes_host_frames_) views.download(0, total);
  if (!accelerator_->queue->finish(deadline)) fail_as_late(deadline);
  return {views.host().data(), total};
}

void Warper::run_into(const WarpJob& job, OutputBuffer view) {
  check(job, view.size);
  if (accelerator_ == nullptr) {
    if (view.location != Location::Host) reject("a warp on the cpu writes only to host memory");
    return warp_on_cpu(job, view.data);
  }
  const bool is_for_host = view.location == Location::Host;
  reserve(is_for_host || !is_for_accelerator(job) ? view.size : 0,
          {job.layout, job.frame.location == Location::Host ? 1U : 0U});
  if (is_for_host) {
    std::memcpy(view.data, run({&job, 1}, {}).data, view.size);
    return;
  }
  accelerator_->queue->check_memory(view.data, view.size, "warp's output");
  if (is_for_accelerator(job)) {
    launch(job, frame_on_accelerator(job, 0, {}), view.data, 0);
  } else {
    Mirror& views = *accelerator_->views;
    warp_on_host(job, views.host().data(), {});
    views.upload(0, view.size);
    accelerator_->queue->copy(view.data, views.device(), view.size);
  }
  settle({});
}

void Warper::settle(const Deadline& deadline) {
  if (accelerator_ != nullptr) static_cast<void>(accelerator_->queue->finish(deadline));
}

bool Warper::is_for_accelerator(const WarpJob& job) const {
  return takes_host_frames_ || (job.frame.location == Location::Device && note_.empty());
}

void Warper::check(const WarpJob& job, size_t view_size) const {
  check_warp(job.frame.bytes, *job.layout, job.warp, job.planes, view_size);
  if (accelerator_ != nullptr) accelerator_->queue->refuse_forked_child();
  if (job.frame.location == Location::Host) return;
  if (queue() == nullptr)
    reject("a frame is in a device's memory, but the warp runs on the cpu; name that device for it");
  if (why_no_kernel_) std::rethrow_exception(why_no_kernel_);
  queue()->check_memory(job.frame.bytes.data(), job.layout->end_of_pixels(), "frame");
}

void Warper::warp_on_host(const WarpJob& job, void* view, const Deadline& deadline) {
  if (job.frame.location == Location::Host) return warp_on_cpu(job, view);
  const auto warp_mapped = [&job, view](const void* frame) {
    WarpJob mapped = job;
    mapped.frame = frame_in({frame, job.frame.bytes.size()});
    warp_on_cpu(mapped, view);
  };
  const InputBuffer pixels = {job.frame.bytes.data(), job.layout->end_of_pixels(), Location::Device};
  if (!accelerator_->queue->read_on_host(pixels, deadline, warp_mapped)) fail_as_late(deadline);
}

// A warp that is given up runs on, and so must not be reading the caller's host memory.
const void* Warper::frame_on_accelerator(const WarpJob& job, size_t slot, const Deadline& deadline) {
  if (job.frame.location == Location::Device) return job.frame.bytes.data();
  const size_t size = job.planes == Planes::Luma ? job.layout->uv_offset() : job.layout->end_of_pixels();
  if (!deadline.time() || accelerator_->queue->pins_borrowed_memory()) {
    if (const void* borrowed = accelerator_->queue->borrow(job.frame.bytes.data(), size)) return borrowed;
  }
  Mirror& mirror = *accelerator_->frames.at(slot);
  ensure(size <= mirror.host().size(), "a warper has room for its frames");
  std::memcpy(mirror.host().data(), job.frame.bytes.data(), size);
  mirror.upload(0, size);
  return mirror.device();
}

void Warper::launch(const WarpJob& job, const void* frame, void* views, size_t offset) {
  const CamberWarpTask task = task_for(job, offset);
  accelerator_->kernel->launch(view_bytes_of(job), frame, views, std::as_bytes(std::span(&task, 1)));
}

std::string warp_on(const std::string& device, const WarpJob& job, OutputBuffer view, void* opencl_queue) {
  if (opencl_queue != nullptr) return shared_warper(device, opencl_queue)->run_into(job, view);
  if (!is_the_host(device)) return shared_warper(device).run_into(job, view);
  Warper(device, nullptr).run_into(job, view);
  return "";
}

const Queue* queue_of_warps_on(const std::string& device) {
  return is_the_host(device) ? nullptr : shared_warper(device).warper.queue();
}

}  // namespace camber
