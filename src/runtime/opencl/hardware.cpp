#include "runtime/opencl/hardware.h"

#include <algorithm>
#include <exception>

#include "base/error.h"

namespace camber::opencl {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// `list` is clGetPlatformIDs or clGetDeviceIDs, and `none` its result when there are none.
template <class Handle, class List, class... Leading>
std::vector<Handle> listed(const List& list, cl_int none, Leading... leading) {
  uint32_t count = 0;
  const cl_int result = list.unchecked(leading..., 0, nullptr, &count);
  if (result == none) return {};
  if (result != CL_SUCCESS) fail_call(list.symbol(), result);
  std::vector<Handle> handles(count);
  if (count > 0) list(leading..., count, handles.data(), nullptr);
  return handles;
}

}  // namespace

Hardware::Hardware(cl_device_id device) : handle(device), platform(driver().device_info.ask(device, kDevicePlatform)) {
  const auto ask = [&](auto question) { return driver().device_info.ask(device, question); };
  const std::string version = ask(kDeviceVersion);  // "OpenCL 1.2 ..."
  model = ask(kDeviceName);
  is_gpu = (ask(kDeviceType) & CL_DEVICE_TYPE_GPU) != 0;
  description = formatted("{}, {}, {} compute units, {} MiB, {}, driver {} of {}", model, is_gpu ? "a GPU" : "no GPU",
                          ask(kDeviceComputeUnits), ask(kDeviceGlobalMemory) >> 20, version, ask(kDeviceDriverVersion),
                          driver().platform_info.ask(platform, kPlatformName));
  is_usable = !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1") &&
              ask(kDeviceHasCompiler) != 0 && ask(kDeviceIsLittleEndian) != 0;
  if (!is_usable) return;
  has_images = ask(kDeviceHasImages) != 0;
  has_float64 = contains(ask(kDeviceExtensions), "cl_khr_fp64");
  has_local_memory = ask(kDeviceLocalMemoryType) == CL_LOCAL;
  divides_exactly = (ask(kDeviceFloatAbilities) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  shares_host_memory = ask(kDeviceSharesHostMemory) != 0;
  limits = {.work_group = std::min(ask(kDeviceMaxWorkGroup), ask(kDeviceMaxWorkItems).at(0)),
            .local_bytes = ask(kDeviceLocalMemory),
            .allocation_bytes = ask(kDeviceMaxAllocation),
            .parameters = ask(kDeviceMaxParameterBytes) / (ask(kDeviceAddressBits) > 32 ? 8 : 4),
            .read_images = ask(kDeviceMaxReadImages),
            .written_images = ask(kDeviceMaxWrittenImages),
            .image_width = ask(kDeviceMaxImageWidth),
            .image_height = ask(kDeviceMaxImageHeight)};
}

// Some of Qualcomm's drivers say "Adreno" only in the version, and Mesa calls an Adreno 630 "FD630". Mesa's rusticl
// says of every device that its local memory is only global memory, so there that tells nothing.
bool Hardware::prefers_images() const {
  const bool is_rusticl = contains(description, "rusticl");
  const bool is_for_phones =
      contains(description, "Adreno") || contains(model, "Mali") || (is_rusticl && model.starts_with("FD"));
  return has_images && (is_for_phones || (is_gpu && !has_local_memory && !is_rusticl));
}

std::vector<Hardware> find_hardware() {
  const auto platforms = listed<cl_platform_id>(driver().platforms, CL_PLATFORM_NOT_FOUND_KHR);
  if (platforms.empty()) fail(ErrorKind::Device, "no OpenCL driver is installed, or none that the loader can start");
  std::vector<Hardware> found;
  std::exception_ptr failure;
  for (cl_platform_id platform : platforms) {
    try {
      for (cl_device_id device :
           listed<cl_device_id>(driver().devices, CL_DEVICE_NOT_FOUND, platform, CL_DEVICE_TYPE_ALL)) {
        const Hardware hardware(device);
        found.insert(hardware.is_gpu ? std::ranges::partition_point(found, &Hardware::is_gpu) : found.end(), hardware);
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  if (found.empty() && failure) std::rethrow_exception(failure);
  for (size_t index = 0; index < found.size(); ++index) found[index].name = formatted("opencl:{}", index);
  return found;
}

}  // namespace camber::opencl
