#include "tools/tank/publish.h"

#include <algorithm>

#include "artifact/reader.h"
#include "compiler/compile.h"
#include "compiler/onnx/data_files.h"
#include "openpilot/compose/generation.h"
#include "tank/interface_changes.h"
#include "tank/tree/push.h"
#include "tools/compile/load_model.h"
#include "tools/compile/this_machine.h"
#include "tools/tank/bundle_settings.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/goldens.h"
#include "tools/verify/onnx/interpreted_model.h"
#include "tools/verify/verify.h"

namespace camber {
namespace {

std::vector<Path> files_of(const tank::Upload& upload) {
  std::vector<Path> files;
  for (const auto& [file, data] : upload.models) files.push_back(file);
  return files;
}

// Tries an entry's goldens here, in each way that a pull could.
class Rehearsal {
 public:
  // Arrays that do not fit the model are refused first.
  Rehearsal(const tank::Upload& upload, const Model& model, const Observer& observer)
      : upload_(upload),
        model_(model),
        observer_(observer),
        inputs_(load_inputs(upload.inputs, model.interface())),
        expected_(read_golden(upload.golden, model.interface())) {}

  void try_compiled(const Path& artifact) const {
    try {
      this_machine("cpu", "", observer_)->require_compiler();
    } catch (const Error& lack) {
      if (lack.kind() != ErrorKind::Environment) throw;
      observer_.note(formatted("only the interpreter checks the goldens, since {}", lack.what()));
      return try_interpreted();
    }
    const auto progress = [&](std::string_view, int done, int total) { observer_.progress("compile", done, total); };
    compile(model_, artifact, {.model = upload_.options, .precision = upload_.precision, .progress = progress});
    require("the compiled model", compare_with_golden(artifact, upload_.inputs, upload_.golden, {}));
    if (has_free_sizes(model_.interface())) try_other_sizes(artifact);
  }

  void try_precompiled(const Path& path) const {
    const Artifact artifact(path);
    for (const Variant& variant : artifact.plan().variants) {
      const std::string subject = formatted("{} for {}", in_quotes(artifact.name()), printable(variant.target));
      try {
        require(subject,
                compare_with_golden(path, upload_.inputs, upload_.golden, {.load = {.target = variant.target}}));
      } catch (const Error& obstacle) {
        if (obstacle.kind() != ErrorKind::Environment && obstacle.kind() != ErrorKind::Device) throw;
        observer_.note(formatted("{} does not run here, so only a pull will check it", subject));
      }
    }
  }

 private:
  // Goldens hold one size. A publisher gives their own where random inputs prove nothing.
  void try_other_sizes(const Path& artifact) const {
    if (upload_.golden_by != "interpreter") return;
    const VerifyReport report =
        verify_against_onnx(artifact, files_of(upload_), {.seeds = 2, .steps = 1, .note = observer_.note});
    require("the compiled model", report.checks);
  }

  void try_interpreted() const {
    if (upload_.golden_by == "interpreter") return;
    const Model fixed = fixed_model(model_, files_of(upload_), upload_.options, shapes_of(inputs_));
    const std::vector<Tensor> outputs = InterpretedModel(fixed).step(inputs_);
    require("the model", compare_outputs(model_.interface(), upload_.precision, outputs, expected_, {}));
  }

  void require(const std::string& subject, const std::vector<Check>& checks) const {
    const std::optional<std::string> difference = failures_among(checks);
    if (!difference) return;
    throw tank::Mismatch(formatted("{} does not give the {}'s golden outputs, so nothing was pushed: {}", subject,
                                   upload_.golden_by, *difference));
  }

  const tank::Upload& upload_;
  const Model& model_;
  const Observer& observer_;
  std::vector<Tensor> inputs_;
  Golden expected_;
};

// Those are complete as they are, whichever release compiled it.
bool has_an_artifacts_settings(const tank::Upload& upload) {
  return !upload.artifacts.empty() && Artifact(upload.artifacts[0]).plan().options.settings == upload.options.settings;
}

tank::Upload upload_for(const PushRequest& request, const Observer& observer) {
  tank::Upload upload = {.id = request.id,
                         .meta = request.meta,
                         .options = model_options_of(request.model),
                         .precision = precision_of(request.model),
                         .artifacts = request.artifacts,
                         .may_replace = request.may_replace};
  if (request.bundle && !request.catalogue) reject("--bundle needs --meta-from");
  if (request.key) upload.key.emplace(*request.key);
  for (const Path& file : request.model.files) upload.models.push_back({file, external_data_files(file)});
  if (request.catalogue) copy_bundle(*request.catalogue, request.bundle, upload, observer);
  if (upload.options.openpilot && !has_an_artifacts_settings(upload)) {
    upload.options.settings = openpilot::with_settings_of_generation(request.model.files, upload.options.settings);
  }
  return upload;
}

void add_goldens(tank::Upload& upload, const std::vector<Path>& given, const Model& model, const Path& scratch,
                 const Observer& observer) {
  upload.golden_by = given.empty() ? "interpreter" : "publisher";
  upload.inputs = given.empty() ? scratch / "inputs.npz" : given.at(0);
  upload.golden = given.empty() ? scratch / "golden.npz" : given.at(1);
  if (!given.empty()) return;
  observer.progress("interpret", 0, 0);
  write_goldens(fixed_model(model, files_of(upload), upload.options), upload.inputs, upload.golden);
}

// A quantised model may pass here by luck, and round a value to another level where it is pulled.
void allow_for_rounding(tank::Upload& upload, const Model& model, const Path& scratch, const Observer& observer) {
  if (!is_quantised(model)) return;
  const InputShapes shapes = shapes_of(load_inputs(upload.inputs, model.interface()));
  const Path widened = scratch / "golden_with_roundings.npz";
  add_roundings(fixed_model(model, files_of(upload), upload.options, shapes), upload.inputs, upload.golden,
                upload.golden_by == "interpreter" ? GoldenBy::Interpreter : GoldenBy::Publisher, widened, observer);
  upload.golden = widened;
}

void add_bound_inputs(tank::Upload& upload, const Path& scratch) {
  std::vector<NamedTensor> arrays;
  for (const auto& [name, tensor] : upload.options.bound) arrays.push_back({name, tensor});
  if (!arrays.empty()) write_npz(upload.bound.emplace(scratch / "bound.npz"), arrays);
}

// Manifests do not state an interface, so the entry's model is read again, through links with its files' names.
Interface interface_of(const tank::Offer& offer, const Path& tank_folder, const Path& scratch) {
  tank::Manifest manifest = parse_manifest(offer);
  const auto object_of = [&](const tank::Member& file) {
    return absolute(tank_folder) / object_path_in_tree(file.digest);
  };
  std::vector<Path> models;
  for (const auto& [model, data] : manifest.models) {
    const auto link = [&, index = models.size()](const tank::Member& file) {
      Path path = scratch / tank::model_member_name(index, file.name);
      create_directories(path.parent_path());
      create_symlink(object_of(file), path);
      return path;
    };
    models.push_back(link(model));
    std::ranges::for_each(data, link);
  }
  for (const auto& [name, tensor] :
       manifest.bound ? read_npz(object_of(*manifest.bound)) : std::vector<NamedTensor>()) {
    manifest.options.bound[name] = tensor;
  }
  return load_model(models, manifest.options, [](const std::string&) {}).interface();
}

void note_interface_changes(const tank::Pushed& pushed, const Interface& interface, const Path& tank_folder,
                            const Path& scratch, const Observer& observer) {
  const tank::Offer& earlier = pushed.predecessor.value();
  try {
    const auto changes =
        interface_changes(earlier.id, interface_of(earlier, tank_folder, scratch), pushed.id, interface);
    if (changes) observer.note(*changes);
  } catch (const std::runtime_error& fault) {
    observer.note(formatted("cannot tell whether the inputs or outputs have changed: {}", fault.what()));
  }
}

}  // namespace

std::string push_entry(const PushRequest& request, const Observer& observer) {
  tank::Upload upload = upload_for(request, observer);
  check_upload(upload, request.folder, observer);
  const Model model = load_model(request.model.files, upload.options, observer.note);
  const TemporaryFolder scratch;
  add_goldens(upload, request.golden, model, scratch.path(), observer);
  allow_for_rounding(upload, model, scratch.path(), observer);
  add_bound_inputs(upload, scratch.path());

  const Rehearsal rehearsal(upload, model, observer);
  rehearsal.try_compiled(scratch.path() / "model.camber");
  for (const Path& artifact : upload.artifacts) rehearsal.try_precompiled(artifact);
  const tank::Pushed pushed = push(upload, request.folder, observer);
  if (pushed.predecessor) note_interface_changes(pushed, model.interface(), request.folder, scratch.path(), observer);
  return pushed.id.version;
}

}  // namespace camber
