// What a build without the compiler has in place of cli/full and the tools that compile.
#include "cli/commands.h"
#include "cli/drive_flags.h"
#include "cli/inspect.h"
#include "cli/published_recording.h"
#include "cli/runnable.h"
#include "tools/verify/verify.h"

namespace camber {

VerifyReport verify_against_onnx(const Path& /*artifact*/, const std::vector<Path>& /*onnx*/,
                                 const VerifyOptions& /*options*/) {
  fail(ErrorKind::Environment,
       "this build of camber has no compiler, which --onnx needs; verify with --inputs and --golden instead");
}

namespace cli {

void inspect_onnx(const Path& file, bool /*as_json*/) {
  fail(ErrorKind::Environment, "{} is not an artifact, and this build of camber has no compiler to read ONNX files",
       quoted_path(file));
}

Descriptor open_compiled(const Path& onnx, const LoadOptions& /*load*/, const OnnxUse& /*use*/) {
  fail(ErrorKind::Environment, "{} is not an artifact, and this build of camber has no compiler for ONNX files",
       quoted_path(onnx));
}

std::unique_ptr<PublishedRecording> record_published(const Path& route, const Path& /*replayed*/) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(route, ignored)) return nullptr;
  fail(ErrorKind::Environment, "{} is a directory, and this build of camber reads no routes", quoted_path(route));
}

std::vector<diff::Still> draw_stills(const DriveFlags& /*flags*/, const Path& /*a*/, const Path& /*b*/, bool /*by_row*/,
                                     const Path& /*output*/) {
  fail(ErrorKind::Environment, "this build of camber reads no video, which --video needs");
}

std::unique_ptr<Command> compile_command() { return nullptr; }
std::unique_ptr<Command> demo_command() { return nullptr; }
std::unique_ptr<Command> overlay_command() { return nullptr; }
std::unique_ptr<Command> replay_command() { return nullptr; }
std::unique_ptr<Command> retarget_command() { return nullptr; }
std::span<const CommandEntry> tank_commands() { return {}; }

}  // namespace cli
}  // namespace camber
