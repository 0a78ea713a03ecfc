#include "camera/warper.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "camera/samples.h"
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

void describe(const YuvView& view, CamberWarpTask& task) {
  const auto& [warp, planes, fill] = view;
  const int divisor = planes == Planes::Luma ? 1 : 2;
  const int without_fill = warp.interpolation == Interpolation::Bilinear ? 0 : -1;
  std::ranges::copy(warp.matrix, task.luma.matrix);
  task.width = warp.size.width / divisor;
  task.height = warp.size.height / divisor;
  task.planes = planes == Planes::Luma ? 1 : 6;
  task.is_bilinear = warp.interpolation != Interpolation::Nearest;
  task.fill = planes == Planes::Luma && fill ? *fill : without_fill;
}

void describe(const RgbPicture& picture, CamberWarpTask& task) {
  task.picture = plan_picture({task.luma.width, task.luma.height}, picture);
  task.width = task.picture.width;
  task.height = task.picture.height;
}

CamberWarpTask task_for(const WarpJob& job, size_t view_offset) {
  const FrameLayout& layout = *job.layout;
  CamberWarpTask task = {.luma = {{}, static_cast<int>(layout.size().width), static_cast<int>(layout.size().height)},
                         .frame_kind = kind_of(layout),
                         .view_offset = static_cast<unsigned>(view_offset)};
  std::ranges::transform(layout.facts().components, task.components, [&](const Component& component) {
    return CamberComponent{static_cast<int>(layout.offset(component.plane) + component.offset),
                           static_cast<int>(layout.stride(component.plane)), component.step};
  });
  std::visit([&](const auto& view) { describe(view, task); }, job.view);
  return task;
}

size_t view_bytes_of(const WarpJob& job) {
  const auto* view = std::get_if<YuvView>(&job.view);
  return view != nullptr ? view_bytes(view->warp.size, view->planes) : picture_bytes(std::get<RgbPicture>(job.view));
}

int planes_read_by(const WarpJob& job) {
  const auto* view = std::get_if<YuvView>(&job.view);
  return view != nullptr && view->planes == Planes::Luma ? 1 : job.layout->facts().plane_count;
}

bool read_the_same(const WarpJob& a, const WarpJob& b) {
  const auto address = [](Frame buffer) { return buffer.data(); };
  return std::ranges::equal(a.frame.bytes.buffers, b.frame.bytes.buffers, {}, address, address) &&
         a.frame.location == b.frame.location && a.layout == b.layout && planes_read_by(a) == planes_read_by(b);
}

void warp_on_cpu(const WarpJob& job, void* out) {
  const std::span bytes(static_cast<uint8_t*>(out), view_bytes_of(job));
  const auto* view = std::get_if<YuvView>(&job.view);
  if (view == nullptr) return warp_rgb(job.frame.bytes, *job.layout, std::get<RgbPicture>(job.view), bytes);
  if (view->planes == Planes::Luma) return warp_luma(job.frame.bytes, *job.layout, view->warp, view->fill, bytes);
  warp_yuv420(job.frame.bytes, *job.layout, view->warp, bytes);
}

// `queue` holds any memory of a device that is among the two.
void check_output(const WarpJob& job, OutputBuffer view, const Queue* queue) {
  const auto position_of = [&](const void* data) {
    return view.location == Location::Host ? Position{0, reinterpret_cast<uintptr_t>(data)} : queue->position_of(data);
  };
  const Position written = position_of(view.data);
  const auto* picture = std::get_if<RgbPicture>(&job.view);
  if (picture != nullptr && picture->is_float && written.offset % sizeof(float) != 0) {
    reject("the address of a float32 picture must be a multiple of {}", sizeof(float));
  }
  if (job.frame.location != view.location) return;
  const auto& [buffers, count] = job.frame.bytes;
  for (int plane = 0; plane < job.layout->facts().plane_count; ++plane) {
    const Position read = position_of(buffers.at(count == 1 ? 0 : plane).data());
    const uintptr_t start = read.offset + (count == 1 ? job.layout->offset(plane) : 0);
    if (read.allocation == written.allocation && start < written.offset + view.size &&
        written.offset < start + job.layout->plane_bytes(plane)) {
      reject("the warp's output overlaps its frame");
    }
  }
}

// "cuda" is any GPU, so it is the reader's if that is one.
bool is_name_of(const std::string& name, const Queue& queue) {
  return queue.device() == name || queue.device().starts_with(name + ":");
}

struct SharedWarper {
  explicit SharedWarper(const Device& device) : warper(device.make_queue()) {}

  void run_into(const WarpJob& job, OutputBuffer view) {
    const std::scoped_lock lock(turn);
    warper.run_into(job, view);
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
  const bool is_meant_to_warp = accelerator_ != nullptr && (accelerator_->kernel || why_no_kernel_);
  return is_meant_to_warp ? accelerator_->queue.get() : nullptr;
}

void Warper::reserve(size_t view_bytes, std::span<const FrameLayout> layouts) {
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
      warp_on_cpu(job, views.host().data() + offset);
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
  const bool is_for_host = view.location == Location::Host;
  if (!is_for_host) {
    if (accelerator_ == nullptr) reject("a warp on the cpu writes only to host memory");
    accelerator_->queue->check_memory(view.data, view.size, "warp's output");
  }
  check_output(job, view, is_for_host ? nullptr : accelerator_->queue.get());
  if (accelerator_ == nullptr) return warp_on_cpu(job, view.data);
  reserve(is_for_host ? view.size : 0, {job.layout, job.frame.location == Location::Host ? 1U : 0U});
  if (is_for_host) {
    std::memcpy(view.data, run({&job, 1}, {}).data, view.size);
    return;
  }
  ensure(is_for_accelerator(job), "a warp into a device's memory runs there");
  launch(job, frame_on_accelerator(job, 0, {}), view.data, 0);
  settle({});
}

void Warper::settle(const Deadline& deadline) {
  if (accelerator_ != nullptr) static_cast<void>(accelerator_->queue->finish(deadline));
}

bool Warper::is_for_accelerator(const WarpJob& job) const {
  return takes_host_frames_ || job.frame.location == Location::Device;
}

void Warper::check(const WarpJob& job, size_t view_size) const {
  if (const auto* view = std::get_if<YuvView>(&job.view)) {
    check_warp(job.frame.bytes, *job.layout, view->warp, view->planes, view_size);
  } else {
    check_picture(job.frame.bytes, *job.layout, std::get<RgbPicture>(job.view), view_size);
  }
  if (accelerator_ != nullptr) accelerator_->queue->refuse_forked_child();
  if (job.frame.location == Location::Host) return;
  if (queue() == nullptr)
    reject("a frame is in a device's memory, but the warp runs on the cpu; name that device for it");
  if (why_no_kernel_) std::rethrow_exception(why_no_kernel_);
  if (job.frame.bytes.count != 1)
    reject("a frame in a device's memory lies in one buffer; give the layout its planes' offsets");
  queue()->check_memory(job.frame.bytes.buffers[0].data(), job.layout->end_of_pixels(), "frame");
}

// A warp that is given up runs on, and so must not be reading the caller's host memory.
const void* Warper::frame_on_accelerator(const WarpJob& job, size_t slot, const Deadline& deadline) {
  const FrameBuffers& frame = job.frame.bytes;
  const FrameLayout& layout = *job.layout;
  if (job.frame.location == Location::Device) return frame.buffers[0].data();
  const int planes = planes_read_by(job);
  const size_t size = planes == 1 ? layout.offset(0) + layout.plane_bytes(0) : layout.end_of_pixels();
  if ((!deadline.time() || accelerator_->queue->pins_borrowed_memory()) && frame.count == 1) {
    if (const void* borrowed = accelerator_->queue->borrow(frame.buffers[0].data(), size)) return borrowed;
  }
  Mirror& mirror = *accelerator_->frames.at(slot);
  ensure(size <= mirror.host().size(), "a warper has room for its frames");
  for (int plane = 0; plane < planes; ++plane) {
    std::memcpy(&mirror.host()[layout.offset(plane)], layout.start_of(frame, plane), layout.plane_bytes(plane));
  }
  mirror.upload(0, size);
  return mirror.device();
}

void Warper::launch(const WarpJob& job, const void* frame, void* views, size_t offset) {
  const CamberWarpTask task = task_for(job, offset);
  const size_t threads = size_t{task.width} * task.height * std::max(task.planes, 1U);
  accelerator_->kernel->launch(threads, frame, views, std::as_bytes(std::span(&task, 1)));
}

void warp_on(const std::string& device, const WarpJob& job, OutputBuffer view, void* opencl_queue) {
  if (opencl_queue != nullptr) return shared_warper(device, opencl_queue)->run_into(job, view);
  if (!is_the_host(device)) return shared_warper(device).run_into(job, view);
  Warper(device, nullptr).run_into(job, view);
}

const Queue* queue_of_warps_on(const std::string& device) {
  return is_the_host(device) ? nullptr : shared_warper(device).warper.queue();
}

}  // namespace camber
