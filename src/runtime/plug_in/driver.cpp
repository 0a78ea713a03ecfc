#include "runtime/plug_in/driver.h"

#include <algorithm>
#include <bit>

#include "runtime/opencl/fit.h"

namespace camber::plug_in {
namespace {

template <class Pointer>
Pointer required(Pointer part, const char* name) {
  if (part == nullptr) reject("a driver has no {}", name);
  return part;
}

bool is_opencl(const std::string& target) {
  return target == opencl::kBuffersTarget || target == opencl::kImagesTarget;
}

}  // namespace

// What a forked child freed would be its parent's.
void Release::operator()(void* handle) const {
  if (!driver->is_inherited()) driver->table().release(driver->table().context, handle);
}

Driver::Driver(const camber_driver& table)
    : table_(table), name_(required(table.name, "name")), description_(required(table.description, "description")) {
  for (const char* target : std::span(required(table.targets, "targets"), table.target_count)) {
    targets_.emplace_back(required(target, "name for a target"));
  }
  if (!targets_.empty() && std::ranges::all_of(targets_, is_opencl)) {
    code_format_ = CodeFormat::OpenClC;
    required(table.compile, "compile function, which the OpenCL targets need");
  } else if (targets_.size() != 1 || !targets_.front().starts_with("amd:")) {
    reject("a driver's targets must be one amd:gfxN, or some of opencl and opencl:images, not {}",
           in_quotes(joined(targets_)));
  }
  if (table.image_row_alignment != 0 && !std::has_single_bit(table.image_row_alignment)) {
    reject("a driver's image_row_alignment must be 0 or a power of two, not {}", table.image_row_alignment);
  }
  required(table.allocate, "allocate function");
  required(table.write, "write function");
  required(table.read, "read function");
  required(table.load, "load function");
  required(table.record, "record function");
  required(table.rebind, "rebind function");
  required(table.submit, "submit function");
  required(table.poll, "poll function");
  required(table.wait, "wait function");
  required(table.release, "release function");
}

}  // namespace camber::plug_in
