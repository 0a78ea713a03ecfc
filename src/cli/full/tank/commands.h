// The commands under `camber tank`.
#pragma once

#include "cli/command.h"

namespace camber::cli {

std::unique_ptr<Command> tank_gc_command();
std::unique_ptr<Command> tank_list_command();
std::unique_ptr<Command> tank_pin_command();
std::unique_ptr<Command> tank_pull_command();
std::unique_ptr<Command> tank_push_command();
std::unique_ptr<Command> tank_remove_command();
std::unique_ptr<Command> tank_rollback_command();
std::unique_ptr<Command> tank_verify_command();
std::unique_ptr<Command> tank_yank_command();

}  // namespace camber::cli
