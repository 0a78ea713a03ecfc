// The program's commands, in the order of its help.
#pragma once

#include <array>

#include "cli/command.h"

namespace camber::cli {

std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> chunk_command();
std::unique_ptr<Command> compile_command();
std::unique_ptr<Command> demo_command();
std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> overlay_command();
std::unique_ptr<Command> replay_command();
std::unique_ptr<Command> retarget_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> unchunk_command();
std::unique_ptr<Command> verify_command();
std::span<const CommandEntry> tank_commands();

inline constexpr auto kCommands = std::to_array<CommandEntry>({
    {"compile", "Compile ONNX files into an artifact", compile_command},
    {"inspect", "Describe an ONNX file or an artifact, without running it", inspect_command},
    {"run", "Run one step on the arrays in an .npz file", run_command},
    {"replay", "Run a model over a video, and write or draw its outputs", replay_command},
    {"diff", "Compare two recordings, output by output and frame by frame", diff_command},
    {"overlay", "Draw one recording or two on their video, without running a model", overlay_command},
    {"verify", "Check an artifact against its ONNX files or recorded outputs", verify_command},
    {"bench", "Time an artifact's load and steps", bench_command},
    {"retarget", "Compile a retargetable artifact again, for other targets", retarget_command},
    {"chunk", "Cut a file into chunks, as openpilot stores its models", chunk_command},
    {"unchunk", "Join a file's chunks again", unchunk_command},
    {"devices", "List the devices of this machine", devices_command},
    {"tank", "Publish models, and fetch them by name into a verified cache", nullptr, tank_commands},
    {"demo", "Compile a toy model, drive it down a rendered road, and draw what it sees", demo_command},
});

}  // namespace camber::cli
