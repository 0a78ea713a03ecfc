#include "runtime/opencl/program.h"

#include <algorithm>

#include "base/kernel_cache.h"

namespace camber::opencl {
namespace {

constexpr size_t kMostLogBytes = 1500;

// Some drivers print their warnings.
const char* options_for(const Hardware& hardware) {
  return hardware.divides_exactly ? "-w -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt" : "-w -cl-std=CL1.2";
}

cl_int build(const Program& program, const Hardware& hardware) {
  return driver().build.unchecked(program.get(), 1, &hardware.handle, options_for(hardware), nullptr, nullptr);
}

Fingerprint key_for(const Hardware& hardware, std::string_view source) {
  const std::string builder = formatted("{}\n{}\n{}", options_for(hardware), hardware.description,
                                        driver().platform_info.ask(hardware.platform, kPlatformVersion));
  return Fingerprint::of(bytes_of(source)).with(Fingerprint::of(bytes_of(builder)));
}

std::optional<Program> from_binary(const CommandQueue& queue, const SharedBytes& binary) {
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  cl_int result = CL_SUCCESS;
  Program program(driver().program_from_binary.unchecked(queue.context(), 1, &queue.hardware().handle, &size, &data,
                                                         nullptr, &result));
  if (result != CL_SUCCESS || build(program, queue.hardware()) != CL_SUCCESS) return std::nullopt;
  return program;
}

Program from_source(const CommandQueue& queue, std::string_view source) {
  const char* text = source.data();
  const size_t size = source.size();
  Program program(driver().program_from_source(queue.context(), 1, &text, &size));
  const cl_int result = build(program, queue.hardware());
  if (result == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log = driver().build_info.ask(program.get(), queue.hardware().handle, kBuildLog);
    fail(ErrorKind::Device, "the driver of {} cannot build a kernel: {}", queue.device(),
         printable(std::string_view(log).substr(0, kMostLogBytes)));
  }
  if (result != CL_SUCCESS) fail_call(driver().build.symbol(), result);
  return program;
}

// Empty if the driver gives none. It answers for each device of the context, which may be the caller's.
std::string binary_of(const Program& program, const Hardware& hardware) {
  try {
    const std::vector<cl_device_id> devices = driver().program_info.ask(program.get(), kProgramDevices);
    std::vector<std::string> binaries;
    for (const size_t size : driver().program_info.ask(program.get(), kProgramBinarySizes))
      binaries.emplace_back(size, 0);
    std::vector<char*> places;
    for (std::string& binary : binaries) places.push_back(binary.data());
    driver().program_info(program.get(), CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                          static_cast<void*>(places.data()), nullptr);
    const size_t index = std::ranges::find(devices, hardware.handle) - devices.begin();
    return index < binaries.size() ? binaries[index] : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

Program build_program(const CommandQueue& queue, std::string_view source,
                      const std::function<void(const std::string&)>& note) {
  KernelCache cache(note, "opencl");
  const Fingerprint key = key_for(queue.hardware(), source);
  if (const std::optional<SharedBytes> binary = cache.find(key)) {
    if (std::optional<Program> program = from_binary(queue, *binary)) return std::move(*program);
  }
  Program program = from_source(queue, source);
  std::string binary = binary_of(program, queue.hardware());
  if (!binary.empty()) cache.keep(key, SharedBytes::adopt(std::move(binary)));
  return program;
}

Call::Call(const Hardware& hardware, const Program& program, const char* symbol)
    : kernel_(driver().create_kernel(program.get(), symbol)),
      most_threads_(std::min(hardware.limits.work_group,
                             driver().kernel_info.ask(kernel_.get(), hardware.handle, kKernelMaxWorkGroup))) {}

void Call::set(uint32_t index, std::span<const std::byte> value) const {
  driver().set_argument(kernel_.get(), index, value.size(), value.data());
}

void Call::set_grid(size_t blocks, size_t threads) {
  global_size_ = blocks * threads;
  local_size_ = std::clamp<size_t>(most_threads_, 1, threads);
  while (threads % local_size_ != 0) --local_size_;
}

}  // namespace camber::opencl
