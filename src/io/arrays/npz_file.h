// Reading an .npz file whose arrays need not fit in memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/arrays/npy.h"
#include "io/arrays/zip_reader.h"

namespace camber {

// Here and in ArrayReader, a wrong or damaged file is bad input, and the message names it.
class NpzFile {
 public:
  explicit NpzFile(Path path);

  const Path& path() const { return path_; }
  const std::vector<std::string>& names() const { return names_; }  // in the file's order
  bool has(std::string_view name) const;
  std::string_view comment() const { return zip_comment(bytes_.text()); }

  Tensor read(const std::string& name) const;

 private:
  friend class ArrayReader;

  const ZipMember& member(std::string_view name) const;

  Path path_;
  SharedBytes bytes_;
  std::vector<ZipMember> members_;
  std::vector<std::string> names_;
  std::multimap<std::string, size_t, std::less<>> places_;  // among those two
};

// One pass over an array's elements, last axis fastest. A big-endian or Fortran-order array is held whole.
class ArrayReader {
 public:
  ArrayReader(const NpzFile& file, std::string name);

  DType dtype() const { return layout_.dtype; }
  const Shape& shape() const { return layout_.shape; }

  // The next `count` elements, as a vector.
  Tensor read(int64_t count);
  void skip(int64_t count);

  // Skips the rest. Only then has the array been checked for damage.
  void finish() { skip(element_count(shape()) - position_); }

 private:
  const NpzFile& file_;
  std::string name_;
  std::optional<ZipStream> stream_;
  NpyLayout layout_;
  std::optional<Tensor> whole_;
  int64_t position_ = 0;
  size_t released_ = 0;  // packed bytes
};

}  // namespace camber
