// What an artifact says, as plain data: the compiler fills these in and the runtime reads them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace camber {

using Properties = std::map<std::string, std::string>;

// One number of the arithmetic on a step's sizes. Those that name others name earlier ones.
struct SizeOperation {
  enum class Kind : uint8_t {
    Constant,  // a
    Free,      // from a to b: the caller chooses it, by the shape of an input
    Reported,  // from a to b: the data decides it, and the step's report gives it. No other operation uses it
    Add,       // of the operations numbered a and b, as are the rest
    Multiply,
    Divide,  // rounds down, and takes a divisor below 1 as 1
    Min,
    Max,
  };

  Kind kind = Kind::Constant;
  int64_t a = 0;
  int64_t b = 0;
};

// What a node demands of the free sizes. No launch runs unless the operation `violation` gives 0.
struct SizeCheck {
  uint32_t violation = 0;
  std::string demand;                  // the start of the error
  std::array<uint32_t, 2> shown = {};  // the operations whose values end it
};

struct TensorSpec {
  std::string name;
  DType dtype = DType::F32;           // at the interface, so never float16
  Shape shape;                        // the bound of each size
  DType declared_dtype = DType::F32;  // as in the ONNX file
  // For each axis, the operation that gives its size in a step; empty if all are constants. The elements lie densely at
  // the front of the buffer.
  std::vector<uint32_t> sizes;

  size_t bytes() const { return byte_size(dtype, shape); }
};

// A named part of the first output's last axis, with its bounds resolved.
struct OutputSlice {
  std::string name;
  int64_t start = 0;
  int64_t stop = 0;
};

enum class Pipeline : uint8_t { None, Driving, DriverMonitor };

struct Interface {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<TensorSpec> states;  // zero after a load or a reset; callers never see them
  Properties metadata;
  std::vector<OutputSlice> output_slices;  // in the model's order
  Pipeline pipeline = Pipeline::None;
  std::vector<std::string> index_checks;  // what each demands of which node's indices, as the start of an error
  std::vector<SizeOperation> sizes;
  std::vector<SizeCheck> size_checks;
};

inline constexpr int64_t kNoBadIndex = INT64_MIN;

// What Space::Input numbers: the inputs, and then the int64 value of each free size unless there are none.
std::vector<TensorSpec> read_inputs(const Interface& interface);

// What Space::Output numbers: the outputs, and then the step's report unless that is empty. The report holds int64s:
// the value of each reported size, and for each check an index that failed it, or kNoBadIndex.
std::vector<TensorSpec> written_outputs(const Interface& interface);

struct Source {
  std::string name;  // the file's name without its folder
  std::string sha256;
  Properties metadata;
  std::vector<uint64_t> node_fingerprints;  // of each node with its weights, so that verify can say which one changed
};

// What the user added to the ONNX files. With them, it decides what the artifact computes.
struct ModelOptions {
  bool openpilot = false;
  std::map<std::string, Shape> shapes;        // with the upper bound of a free size
  std::map<std::string, Shape> least_shapes;  // the lower bounds, for the inputs that have a free size
  std::map<std::string, Tensor> bound;
  std::map<std::string, std::string> states;  // input to the output that feeds it
  Properties settings;
};

enum class Precision : uint8_t { Exact, Fast };

// A state is read from its current buffer and written to its next one.
enum class Space : uint8_t { Input, Output, State, NextState, Constant, Arena };

// A range that an OpenCL kernel takes as a two-dimensional RGBA image: its rows of texels, with nothing between them.
struct Image {
  uint32_t width = 0;
  uint32_t height = 0;
  DType dtype = DType::F32;  // or float16

  auto operator<=>(const Image&) const = default;
};

struct Range {
  Space space = Space::Arena;
  uint32_t index = 0;  // of the input, output or state; of the section for a constant
  uint64_t offset = 0;
  uint64_t size = 0;
  bool written = false;
  std::optional<Image> image;
};

struct Kernel {
  std::string symbol;
  uint64_t scratch_bytes = 0;  // for each thread on a CPU; shared memory for each block on a GPU
  uint32_t module = 0;         // among the variant's pieces of code in any one format, the one that defines it
  bool uses_float64 = false;   // which an OpenCL device may lack
};

struct Launch {
  uint32_t kernel = 0;
  std::array<uint32_t, 3> grid = {1, 1, 1};  // on a CPU, grid[0] is the number of tasks
  std::array<uint32_t, 3> block = {1, 1, 1};
  std::vector<Range> ranges;  // the kernel's arguments, and all the memory that it touches
  std::string label;          // for profiles
  uint64_t flops = 0;
};

// The launches [first, end) run again and again, while the bool at `condition` in the arena holds. It is tested before
// each trip. Loops are listed by their first launch, the outer one first, and either nest or lie apart.
struct Loop {
  uint32_t first = 0;
  uint32_t end = 0;
  uint64_t condition = 0;
};

enum class CodeFormat : uint8_t { Elf, Cubin, Ptx, OpenClC };

struct Code {
  CodeFormat format = CodeFormat::Elf;
  uint32_t section = 0;
};

// The model as compiled for one target. Every output and next state is written whole by its launches.
struct Variant {
  std::string target;  // "x86-64-v3", "cuda:sm_90"
  Precision precision = Precision::Exact;
  uint32_t abi_version = 0;
  std::string toolchain;
  std::vector<Code> code;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  std::vector<Loop> loops;
  uint64_t arena_bytes = 0;
};

// An ONNX file, or a data file of the model before it, for `retarget`. Loading never touches its section.
struct EmbeddedFile {
  std::string name;  // relative to the model's folder
  bool is_model = false;
  uint32_t section = 0;
};

struct Plan {
  std::string compiler_version;
  Interface interface;
  std::vector<Source> sources;
  ModelOptions options;
  std::vector<Variant> variants;
  std::vector<EmbeddedFile> embedded;
};

// A later release may store values that are "unknown" to this one.
std::string_view name_of(Pipeline pipeline);
std::string_view name_of(Precision precision);

}  // namespace camber
