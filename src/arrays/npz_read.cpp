#include "arrays/npy.h"
#include "arrays/npz.h"
#include "arrays/zip_reader.h"
#include "base/foreign_files.h"

namespace camber {
namespace {

void require_zip(const SharedBytes& bytes) {
  if (bytes.text().starts_with("\223NUMPY")) reject("it is a single .npy array; save named arrays with numpy.savez");
  if (!bytes.text().starts_with("PK")) {
    reject("it is {}", describe_foreign_file(bytes.span()).value_or("not an .npz file, as numpy.savez writes"));
  }
}

NamedTensor read_array(const ZipMember& member) {
  std::string name = member.name;
  if (name.ends_with(".npy")) name.resize(name.size() - 4);
  try {
    return {name, parse_npy(member.unpack())};
  } catch (const Error& fault) {
    reject("array {}: {}", in_quotes(name), fault.what());
  }
}

}  // namespace

std::vector<NamedTensor> read_npz(const Path& path) {
  const SharedBytes bytes = map_file(path);
  try {
    require_zip(bytes);
    std::vector<NamedTensor> arrays;
    for (const ZipMember& member : zip_members(bytes.text())) arrays.push_back(read_array(member));
    return arrays;
  } catch (const Error& fault) {
    reject("cannot read {}: {}", in_quotes(path.string()), fault.what());
  }
}

}  // namespace camber
