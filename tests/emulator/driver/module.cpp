#include "driver/module.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>

#include "base/files.h"
#include "driver/memory.h"
#include "driver/twins.h"
#include "image.h"

namespace camber::emulator {
namespace {

constexpr unsigned kMostSharedBytes = 99 << 10;  // that every chip from sm_80 on grants
constexpr int kSharedBytesAttribute = 8;
constexpr size_t kMostArgumentBytes = 4096;

std::shared_ptr<Module> load_object(std::string_view shared_object) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "module.so";
  write_file(path, bytes_of(shared_object));
  void* library = dlopen(path.c_str(), RTLD_NOW);
  require(library != nullptr, Status::InvalidImage, "this code did not come from the emulated NVRTC");
  auto module = std::make_shared<Module>();
  module->library.reset(library, dlclose);
  const auto* exports = static_cast<const ModuleExports*>(dlsym(library, "emulated_module"));
  require(exports != nullptr, Status::InvalidImage, "this code has no emulated kernels");
  *exports->machine = &machine();
  module->kernels = exports->kernels;
  module->architecture = exports->architecture;
  return module;
}

std::shared_ptr<Module> load_twins(std::string_view ptx) {
  constexpr std::string_view kTarget = ".target sm_";
  const size_t target = ptx.find(kTarget);
  require(target != std::string_view::npos, Status::InvalidImage, "this is neither a cubin nor PTX");
  auto module = std::make_shared<Module>();
  module->kernels = kTwins;
  module->architecture = std::atoi(ptx.data() + target + kTarget.size());
  module->awaits = ptx.find("griddepcontrol.wait") != std::string_view::npos;
  return module;
}

std::shared_ptr<Module> load_cubin(const char* image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (driver_version() / 1000 < kToolkitVersion / 1000) throw Status::InvalidImage;
  auto module = load_object({image, header.e_shoff + header.e_shnum * header.e_shentsize});
  const int built_for = module->architecture, device = module->context->architecture;
  if (built_for / 10 != device / 10 || built_for > device) throw Status::NoBinaryForGpu;
  return module;
}

std::shared_ptr<Module> load_ptx(std::string_view text) {
  const std::optional<std::string> object = from_ptx(text);
  if (object && driver_version() < kToolkitVersion) throw Status::UnsupportedPtxVersion;
  auto module = object ? load_object(*object) : load_twins(text);
  if (module->architecture > module->context->architecture) throw Status::InvalidPtx;
  return module;
}

void check_geometry(const Geometry& geometry, const Function& function) {
  const auto& [grid, block, shared_bytes] = geometry;
  require(count(grid) > 0 && grid.x < 1U << 31 && grid.y < 1U << 16 && grid.z < 1U << 16, Status::InvalidValue,
          "the grid is empty or too large");
  require(count(block) > 0 && count(block) <= kMostThreads && block.z <= 64, Status::InvalidValue,
          "the block is empty or too large");
  require(shared_bytes <= function.most_shared_bytes, Status::InvalidValue,
          "more than 48 KiB of shared memory, or than was asked for");
}

bool is_within_reach(const void* address, int device) {
  const std::optional<Allocation> allocation = find_allocation(address);
  return address == nullptr || (allocation && allocation->device.value_or(device) == device);
}

}  // namespace

Launch::Launch(const LaunchRequest& request) : function_(shared(request.function)), geometry_(request.geometry) {
  check_geometry(geometry_, *function_);
  require(request.extra == nullptr, Status::NotSupported, "packed arguments are not emulated");
  size_t total = 0;
  for (const Parameter* parameter = function_->kernel->parameters; parameter->size != 0; ++parameter) {
    const auto* value = static_cast<const char*>(request.arguments[arguments_.size()]);
    arguments_.emplace_back(value, value + parameter->size);
    total += parameter->size;
  }
  require(total <= kMostArgumentBytes, Status::InvalidValue, "more than 4 KiB of arguments");
}

void Launch::run() const {
  const Kernel& kernel = *function_->kernel;
  Context& context = *function_->context;
  std::vector<void*> values;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    values.push_back(const_cast<char*>(arguments_[i].data()));
    if (!kernel.parameters[i].is_pointer || is_within_reach(*static_cast<void**>(values[i]), context.device)) continue;
    refuse(Status::IllegalAddress, formatted("{}: argument {} is neither this device's nor pinned", kernel.name, i));
  }
  run_grid(kernel, function_->module->awaits, geometry_, values.data(), context.random);
}

extern "C" {

Status cuModuleLoadData(Module** module, const char* image) {
  return answer(__func__, Needs::Context, [&] {
    *module = with_handle(std::strncmp(image, ELFMAG, SELFMAG) == 0 ? load_cubin(image) : load_ptx(image));
  });
}

Status cuModuleUnload(Module* module) {
  return answer(__func__, Needs::Context, [&] {
    current_context().wait_until_idle();
    for (const Function* function : shared(module)->functions) remove_handle(function);
    remove_handle(module);
  });
}

Status cuModuleGetFunction(Function** handle, Module* module, const char* name) {
  return answer(__func__, Needs::Context, [&] {
    const auto function = std::make_shared<Function>();
    function->module = shared(module);
    const Kernel*& kernel = function->kernel = module->kernels;
    while (kernel->name != nullptr && std::strcmp(kernel->name, name) != 0) ++kernel;
    if (kernel->name == nullptr) throw Status::NotFound;
    *handle = module->functions.emplace_back(with_handle(function));
  });
}

Status cuFuncSetAttribute(Function* function, int attribute, unsigned value) {
  return answer(__func__, Needs::Context, [&] {
    require(attribute == kSharedBytesAttribute, Status::NotSupported, "this attribute is not emulated");
    require(value <= kMostSharedBytes, Status::InvalidValue, "more shared memory than some chips have");
    shared(function)->most_shared_bytes = value;
  });
}

Status cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream, void** arguments,
                      void** extra) {
  return answer(__func__, Needs::Context, [&] {
    const Geometry geometry = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    const Launch launch({function, geometry, arguments, extra});
    current_context().enqueue(stream, [launch] { launch.run(); }, next_mishap("execution"));
  });
}

}  // extern "C"

}  // namespace camber::emulator
