// A libnvrtc that compiles for the host, with kernel/ptx.h in place of the real one.
#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/os/process.h"
#include "image.h"

namespace camber::emulator {

struct Program {
  std::string source;
  std::map<std::string, std::string> headers;
  std::string log, cubin, ptx;
};

namespace {

enum Result {
  kSuccess = 0,
  kInvalidInput = 3,
  kInvalidProgram = 4,
  kInvalidOption = 5,
  kCompilation = 6,
  kInternal = 11
};

constexpr std::array kArchitectures = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
constexpr std::string_view kHardwareHeader = "compiler/backends/cuda/kernels/ptx.h";

struct Options {
  int architecture = kArchitectures.front();
  bool wants_cubin = false;
  std::vector<std::string> for_clang = {"-std=c++17"};

  // Options that only tune the code mean nothing here.
  bool take(std::string_view option) {
    if (option.starts_with("-D")) for_clang.emplace_back(option);
    if (option.starts_with("--std=")) for_clang.emplace_back(option);
    if (!option.starts_with("--gpu-architecture=") && !option.starts_with("-arch=")) return option.starts_with('-');
    wants_cubin = option.find("=sm_") != std::string_view::npos;
    const std::string_view number = option.substr(option.rfind('_') + 1);
    // The a of sm_90a is ignored, so kernels take their portable form.
    const bool is_number = std::from_chars(number.begin(), number.end(), architecture).ec == std::errc();
    return is_number && std::ranges::count(kArchitectures, architecture) == 1;
  }
};

// Unrolling changes no result, and is most of what clang would spend its time on.
std::string without_unrolling(std::string text) {
  for (size_t at = 0; (at = text.find("#pragma unroll", at)) != std::string::npos;) text.replace(at, 2, "//");
  return text;
}

std::string exports_of(const std::string& source, int architecture) {
  constexpr std::string_view kMark = "KERNEL(";
  std::string kernels;
  for (size_t at = source.find(kMark); at != std::string::npos; at = source.find(kMark, at + 1)) {
    if (at != 0 && source[at - 1] != '\n') continue;
    const size_t name = source.find(") ", at) + 2;
    kernels += formatted("describe_kernel<::{0}>(\"{0}\"), ", source.substr(name, source.find('(', name) - name));
  }
  return formatted(R"(
namespace camber::emulator {{
constexpr Kernel kKernels[] = {{{}{{}}}};
extern "C" __attribute__((visibility("default"))) const ModuleExports emulated_module{{{}, &emulated_machine, kKernels}};
}})",
                   kernels, architecture);
}

std::string find_clang() {
  for (int major = 30; major >= 18; --major) {
    if (const auto found = find_program(formatted("clang-{}", major))) return *found;
  }
  return "clang";
}

Result compile(Program& program, const Options& options) {
  const TemporaryFolder folder;
  const auto save = [&](std::string_view name, const std::string& text) {
    const Path path = folder.path() / name;
    std::filesystem::create_directories(path.parent_path());
    write_file(path, bytes_of(without_unrolling(text)));
    return path;
  };
  for (const auto& [name, text] : program.headers) save(name, text);
  save(kHardwareHeader, formatted("#include \"{}/ptx.h\"\n", KERNEL_HEADERS));
  const Path unit = save("unit.cpp", program.source + exports_of(program.source, options.architecture));
  const Path object = folder.path() / "unit.so";

  std::vector<std::string> command = {find_clang(), unit, "-o", object, "-I", folder.path()};
  command.insert(command.end(), options.for_clang.begin(), options.for_clang.end());
  command.insert(command.end(), {"-include", KERNEL_HEADERS "/built_in.h", "-nostdinc",
                                 formatted("-D__CUDA_ARCH__={}0", options.architecture)});
  command.insert(command.end(), {"-O1", "-w", "-march=native", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing",
                                 "-fno-math-errno", "-fno-exceptions", "-fsanitize=alignment", "-fsanitize-trap=all"});
  command.insert(command.end(),
                 {"-shared", "-fPIC", "-fvisibility=hidden", "-fuse-ld=lld", "-s", "-Wl,-z,defs", "-lm"});
  const ProcessResult result = run_process(command);
  program.log = result.output;
  if (!result.succeeded) return kCompilation;
  const SharedBytes built = map_file(object);
  program.cubin = options.wants_cubin ? built.text() : "";
  program.ptx = to_ptx(built.text(), options.architecture);
  return kSuccess;
}

// Text is counted and copied with its NUL, and a cubin without.
size_t size_of(const Program& program, std::string Program::* part) {
  return (program.*part).size() + (part == &Program::cubin ? 0 : 1);
}

Result measure(const Program* program, std::string Program::* part, size_t* size) {
  if (program == nullptr) return kInvalidProgram;
  *size = size_of(*program, part);
  return kSuccess;
}

Result copy(const Program* program, std::string Program::* part, char* into) {
  if (program == nullptr) return kInvalidProgram;
  std::copy_n((program->*part).c_str(), size_of(*program, part), into);
  return kSuccess;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = kToolkitVersion / 1000;
  *minor = kToolkitVersion % 1000 / 10;
  return kSuccess;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = kArchitectures.size();
  return kSuccess;
}

int nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return kSuccess;
}

int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int header_count,
                       const char* const* headers, const char* const* names) {
  if (source == nullptr || header_count < 0) return kInvalidInput;
  auto* created = new Program{source};
  for (int i = 0; i < header_count; ++i) created->headers[names[i]] = headers[i];
  *program = created;
  return kSuccess;
}

int nvrtcCompileProgram(Program* program, int option_count, const char* const* given) {
  if (program == nullptr) return kInvalidProgram;
  Options options;
  for (const char* option : std::span(given, option_count)) {
    if (options.take(option)) continue;
    program->log = formatted("nvrtc: error: invalid option {}\n", option);
    return kInvalidOption;
  }
  try {
    return compile(*program, options);
  } catch (const std::exception& error) {
    program->log = error.what();
    return kInternal;
  }
}

int nvrtcGetProgramLogSize(const Program* program, size_t* size) { return measure(program, &Program::log, size); }
int nvrtcGetProgramLog(const Program* program, char* log) { return copy(program, &Program::log, log); }
int nvrtcGetCUBINSize(const Program* program, size_t* size) { return measure(program, &Program::cubin, size); }
int nvrtcGetCUBIN(const Program* program, char* cubin) { return copy(program, &Program::cubin, cubin); }
int nvrtcGetPTXSize(const Program* program, size_t* size) { return measure(program, &Program::ptx, size); }
int nvrtcGetPTX(const Program* program, char* ptx) { return copy(program, &Program::ptx, ptx); }

int nvrtcDestroyProgram(Program** program) {
  if (program == nullptr || *program == nullptr) return kInvalidProgram;
  delete std::exchange(*program, nullptr);
  return kSuccess;
}

const char* nvrtcGetErrorString(int result) {
  switch (result) {
    case kSuccess: return "NVRTC_SUCCESS";
    case kInvalidInput: return "NVRTC_ERROR_INVALID_INPUT";
    case kInvalidProgram: return "NVRTC_ERROR_INVALID_PROGRAM";
    case kInvalidOption: return "NVRTC_ERROR_INVALID_OPTION";
    case kCompilation: return "NVRTC_ERROR_COMPILATION";
    default: return "NVRTC_ERROR_INTERNAL_ERROR";
  }
}

}  // extern "C"

}  // namespace camber::emulator
