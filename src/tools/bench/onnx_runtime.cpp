#include "tools/bench/onnx_runtime.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/os/process.h"
#include "compiler/onnx/node_choices.h"
#include "io/arrays/npz.h"

namespace camber {
namespace {

constexpr int kWrongModel = 2;

// Users' text reaches it only as arguments and in files.
constexpr std::string_view kScript = R"python(
import hashlib, os, sys, time

model, sha256, arrays, device, threads, runs, results = sys.argv[1:]
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
digest = hashlib.sha256()
with open(model, "rb") as file:
    while block := file.read(1 << 20):
        digest.update(block)
if digest.hexdigest() != sha256:
    sys.exit(2)
try:
    import numpy, onnxruntime
except ImportError as error:
    sys.exit(f"{sys.executable} has no {error.name}; install it with pip, or name another Python in CAMBER_PYTHON")

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
options.log_severity_level = 4
providers = ["CPUExecutionProvider"]
if device.startswith("cuda") and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
    providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(device.partition(":")[2] or 0)}))
try:
    session = onnxruntime.InferenceSession(model, options, providers=providers)
    given, feed, times = numpy.load(arrays), {}, []
    for port in session.get_inputs():
        kind = port.type[len("tensor(") : -1]
        value = given[port.name].astype({"float": "float32", "double": "float64"}.get(kind, kind))
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        if value.ndim != len(shape):  # a bound scalar or flat list
            value = numpy.resize(value, shape)
        feed[port.name] = value
    for _ in range(1 + int(runs)):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(1e3 * (time.perf_counter() - start))
except Exception as error:
    sys.exit(str(error))
with open(results, "w") as file:
    print(onnxruntime.__version__, session.get_providers()[0], *times[1:], file=file)
)python";

Path find_python() {
  const char* chosen = std::getenv("CAMBER_PYTHON");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::string name = chosen != nullptr && *chosen != '\0' ? chosen : "python3";
  const std::optional<Path> found = find_program(name);
  if (found) return *found;
  fail(ErrorKind::Environment, "--against onnxruntime needs Python, and {} was not found; name one in CAMBER_PYTHON",
       in_quotes(name));
}

}  // namespace

OnnxRuntime::OnnxRuntime(const Plan& plan, const Path& artifact, const std::optional<Path>& onnx) : plan_(plan) {
  const bool is_extract =
      std::ranges::any_of(plan.options.settings, [](const auto& each) { return is_extraction(each.first); });
  if (plan.options.openpilot || is_extract || plan.sources.size() != 1) {
    reject("--against cannot time a model compiled with {}, since its ONNX file does other work",
           is_extract ? "--extract" : "--openpilot");
  }
  onnx_ = onnx.value_or(artifact.parent_path() / Path(plan.sources.front().name).filename());
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(onnx_, ignored)) {
    reject("--against needs the model's ONNX file, and there is no {}; name it with --onnx", quoted_path(onnx_));
  }
  python_ = find_python();
}

OnnxRuntimeTimes OnnxRuntime::time(const std::vector<Tensor>& inputs, const std::string& device, int threads,
                                   int runs) const {
  std::vector<NamedTensor> arrays;
  for (const TensorSpec& input : plan_.interface.inputs) arrays.push_back({input.name, inputs[arrays.size()]});
  for (const TensorSpec& state : plan_.interface.states) {
    arrays.push_back({state.name, Tensor::zeros(state.dtype, state.shape)});
  }
  for (const auto& [name, value] : plan_.options.bound) arrays.push_back({name, value});

  const TemporaryFolder folder;
  const Path script = folder.path() / "time_steps.py";
  const Path feed = folder.path() / "inputs.npz";
  const Path results = folder.path() / "times.txt";
  write_file(script, bytes_of(kScript));
  write_npz(feed, arrays);
  const ProcessResult done = run_process({python_, script, onnx_, plan_.sources.front().sha256, feed, device,
                                          std::to_string(threads), std::to_string(runs), results});
  if (done.status == kWrongModel && done.output.empty()) {
    reject("{} is not the file that the artifact was compiled from: its SHA-256 differs", quoted_path(onnx_));
  }
  if (!done.succeeded) {
    fail(ErrorKind::Environment, "ONNX Runtime could not be timed: {}",
         printable(done.output.substr(0, done.output.find_last_not_of('\n') + 1)));
  }
  OnnxRuntimeTimes times;
  std::istringstream words{std::string(map_file(results).text())};
  words >> times.version >> times.provider;
  for (double ms = 0; words >> ms;) times.step_ms.push_back(ms);
  if (std::ssize(times.step_ms) != runs) fail(ErrorKind::Environment, "ONNX Runtime's times could not be read");
  return times;
}

}  // namespace camber
