#include "tools/verify/verify.h"

#include "cli/commands.h"
#include "cli/console.h"

namespace camber::cli {
namespace {

void print_losses(const std::vector<LayerLoss>& losses) {
  constexpr size_t kMostShown = 10;
  if (losses.empty()) return print_line("no layer that was measured loses accuracy under fast");
  print_line("the layers that lose most under fast, which compile's --keep-exact NODE leaves in float32:");
  std::vector<std::vector<std::string>> rows = {{"relative L2 error", "node"}};
  for (const LayerLoss& loss : std::span(losses).first(std::min(losses.size(), kMostShown))) {
    rows.push_back({formatted("{:.1e}", loss.relative_l2), printable(loss.node)});
  }
  print_table("><", rows);
}

class Verify final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        options_.load,
        {{"ARTIFACT", "", &artifact_, "A compiled model", Use::Required},
         {"--onnx", "MODEL.onnx", &onnx_, "Compare with the interpreter on these files", Use::Greedy},
         {"--inputs", "IN.npz", &options_.inputs, "An array for each input; without it, --onnx draws random ones"},
         {"--golden", "OUT.npz", &golden_, "Compare the step on --inputs with these outputs, in place of --onnx"},
         {"--atol", "A", &options_.atol, "Allow each value an error of A + R * |expected|"},
         {"--rtol", "R", &options_.rtol, "Both default to what the precision promises, plus what rounding explains"},
         {"--shape", "INPUT=2x3x48x320", &shapes_, "The one size for --onnx (default several); repeatable"},
         {"--seeds", "N", &options_.seeds, "Sequences of random inputs for --onnx (default 3)"},
         {"--steps", "N", &options_.steps, "Steps in each sequence (default 1, or 6 if the model has states)"}});
  }

  ExitStatus run() override {
    if (onnx_.empty() ? !options_.inputs || !golden_ : golden_.has_value()) {
      reject("verify needs either --onnx, or both --inputs and --golden");
    }
    if (options_.inputs && !shapes_.empty())
      reject("--shape goes with --onnx alone; the arrays of --inputs have their own");
    options_.shapes = parse_assignments("--shape", "INPUT=2x3x48x320", shapes_);
    ProgressBar bar(std::chrono::seconds(1));
    options_.note = note;
    options_.progress = [&](int done, int total) { bar.update("verifying", done, total); };
    const VerifyReport report = onnx_.empty() ? verify_against_golden(artifact_, *options_.inputs, *golden_, options_)
                                              : verify_against_onnx(artifact_, onnx_, options_);
    for (const Check& check : report.checks) print_line("{:<4}  {}", check.passed ? "ok" : "FAIL", check.summary);
    if (report.losses) print_losses(*report.losses);
    print_line("{} on {} ({})", report.passed() ? "verified" : "mismatch", report.device, report.target);
    return report.passed() ? ExitStatus::Success : ExitStatus::Mismatch;
  }

 private:
  Path artifact_;
  std::vector<Path> onnx_;
  std::optional<Path> golden_;
  std::vector<std::string> shapes_;
  VerifyOptions options_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace camber::cli
