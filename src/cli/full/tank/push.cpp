#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_flags.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "cli/full/tank/output.h"
#include "tools/tank/publish.h"

namespace camber::cli {
namespace {

class TankPush final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options = selector_options(request_.id);
    options.insert(
        options.end(),
        {{"MODEL", "", &models_, "An ONNX file, or with --openpilot up to three", Use::Required},
         {"--to", "DIR", &request_.folder, "The tank, which is made if it is not there", Use::Required},
         {"--replace", "", &request_.may_replace, "Replace the version if the tank has it with other content"},
         {"--meta", "KEY=VALUE", &meta_, "Text for a listing to show; repeatable"},
         {"--golden", "IN.npz OUT.npz", &request_.golden, "Inputs and the right outputs, in place of the interpreter's",
          Use::Pair},
         {"--artifact", "FILE", &request_.artifacts, "The same model, compiled; repeatable"},
         {"--sign", "KEY", &request_.key, "Sign the manifest with this Ed25519 private key, in PEM"},
         {"--cache", "DIR", &unused_cache_, "Accepted as by the other commands; a push keeps nothing there"},
         {"--meta-from", "CATALOGUE.json", &request_.catalogue, "Copy a sunnypilot bundle's names and settings"},
         {"--bundle", "BUNDLE", &request_.bundle, "Its short name, display name or ref (default: NAME's last part)"}});
    return flags_.added_to(options);
  }

  ExitStatus run() override try {
    if (request_.golden.size() > 2) reject("--golden is given twice");
    request_.model = flags_.request(models_);
    request_.meta = parse_assignments("--meta", "KEY=VALUE", meta_);
    const InterruptCleanup cleanup;
    ProgressBar bar;
    print_line("{}", push_entry(request_, {note, std::bind_front(&ProgressBar::update, &bar)}));
    return ExitStatus::Success;
  } catch (const tank::Mismatch& mismatch) {
    return report(mismatch);
  }

 private:
  PushRequest request_;
  ModelFlags flags_;
  std::vector<Path> models_;
  std::vector<std::string> meta_;
  std::optional<Path> unused_cache_;
};

}  // namespace

std::unique_ptr<Command> tank_push_command() { return std::make_unique<TankPush>(); }

}  // namespace camber::cli
