// The devices whose drivers have been plugged in.
#pragma once

#include "runtime/device.h"

struct camber_driver;

namespace camber::plug_in {

// A driver that lacks a part, or whose name is taken, is bad input.
void add(const camber_driver& driver);

std::vector<std::shared_ptr<const Device>> devices();

}  // namespace camber::plug_in
