// Where the GPU languages differ. All else that is generated is the C that they have in common.
#pragma once

#include <string>
#include <vector>

#include "artifact/plan.h"
#include "compiler/ir/size.h"

namespace camber::codegen {

struct Storage {
  std::string name;
  DType type = DType::F32;
  ir::Size size;  // in elements
  bool is_shared = false;
  std::optional<Image> image;
};

struct KernelText {
  std::string parameters;
  std::string body;  // which uses `block` and `thread`, and `shared` if it has such memory
  int64_t threads = 0;
  int64_t shared_bytes = 0;
  bool runs_in_pairs = false;  // it counts on two blocks sharing a multiprocessor
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  // Whether a kernel can start before those that it depends on have ended.
  virtual bool starts_early() const = 0;

  // Of a pointer to the elements, or of the image.
  virtual std::string type_of(const Storage& storage, bool is_written) const = 0;

  // `address` is aligned to the whole vector. The load gives zeros and touches nothing unless `guard`, if any, holds.
  virtual std::string vector_type(DType stored, int64_t width) const = 0;
  virtual std::string load(const Storage& storage, int64_t width, const std::string& address,
                           const std::string& guard) const = 0;
  virtual std::string store(const Storage& storage, const std::string& address,
                            const std::vector<std::string>& values) const = 0;

  virtual std::string lane(const std::string& vector, int64_t width, int64_t lane) const = 0;
  virtual std::string widened_lane(const std::string& float16_lane) const = 0;

  virtual std::string kernel(const std::string& symbol, const KernelText& text) const = 0;
  virtual std::string module(const std::string& functions, const std::string& kernels) const = 0;
  virtual std::string_view file_extension() const = 0;

  // Enough to make up for starting the compiler, and few enough to keep several cores busy.
  virtual size_t kernels_per_module() const { return 6; }
};

}  // namespace camber::codegen
