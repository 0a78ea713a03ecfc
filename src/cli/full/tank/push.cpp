#include "tank/tree/push.h"

#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_flags.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "cli/full/tank/stores.h"
#include "compiler/onnx/data_files.h"
#include "tools/compile/load_model.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/goldens.h"

namespace camber::cli {
namespace {

class TankPush final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options = selector_options(upload_.id);
    options.insert(
        options.end(),
        {{"MODEL", "", &models_, "An ONNX file, or with --openpilot up to three", Use::Required},
         {"--to", "DIR", &folder_, "The tank, which is made if it is not there", Use::Required},
         {"--meta", "KEY=VALUE", &meta_, "Text for a listing to show; repeatable"},
         {"--golden", "IN.npz OUT.npz", &golden_, "Inputs and the right outputs, in place of the interpreter's",
          Use::Pair},
         {"--artifact", "FILE", &upload_.artifacts, "The same model, compiled; repeatable"},
         {"--sign", "KEY", &key_, "Sign the manifest with this Ed25519 private key, in PEM"},
         {"--cache", "DIR", &unused_cache_, "Accepted as by the other commands; a push keeps nothing there"}});
    return flags_.added_to(bundle_.added_to(options));
  }

  ExitStatus run() override {
    if (golden_.size() > 2) reject("--golden is given twice");
    std::vector<Path> files_read;
    upload_.options = flags_.model_options(files_read);
    upload_.precision = flags_.precision();
    upload_.meta = parse_assignments("--meta", "KEY=VALUE", meta_);
    bundle_.apply_to(upload_.id.name, upload_.meta, upload_.options);
    if (key_) upload_.key.emplace(*key_);
    for (const Path& model : models_) upload_.models.push_back({model, external_data_files(model)});
    const tank::Observer observer = noting_observer();
    check_upload(upload_, folder_, observer);

    const InterruptCleanup cleanup;
    const TemporaryFolder scratch;
    add_goldens(load_model(models_, upload_.options, note), scratch.path());
    add_bound_inputs(scratch.path());
    print_line("{}", push(upload_, folder_, observer));
    return ExitStatus::Success;
  }

 private:
  void add_goldens(const Model& model, const Path& scratch) {
    upload_.golden_by = golden_.empty() ? "interpreter" : "publisher";
    upload_.inputs = golden_.empty() ? scratch / "inputs.npz" : golden_.at(0);
    upload_.golden = golden_.empty() ? scratch / "golden.npz" : golden_.at(1);
    if (golden_.empty()) {
      ProgressBar bar;
      bar.update("interpreting the model for its golden outputs", 0, 0);
      write_goldens(model, upload_.inputs, upload_.golden);
    }
    // Arrays that do not fit the model would otherwise be found by every pull.
    read_inputs(upload_.inputs, model.interface());
    read_arrays_for(upload_.golden, model.interface().outputs, "output");
  }

  void add_bound_inputs(const Path& scratch) {
    std::vector<NamedTensor> arrays;
    for (const auto& [name, tensor] : upload_.options.bound) arrays.push_back({name, tensor});
    if (!arrays.empty()) write_npz(upload_.bound.emplace(scratch / "bound.npz"), arrays);
  }

  tank::Upload upload_;
  ModelFlags flags_;
  BundleFlags bundle_;
  std::vector<Path> models_;
  Path folder_;
  std::vector<std::string> meta_;
  std::vector<Path> golden_;
  std::optional<Path> key_;
  std::optional<Path> unused_cache_;
};

}  // namespace

std::unique_ptr<Command> tank_push_command() { return std::make_unique<TankPush>(); }

}  // namespace camber::cli
