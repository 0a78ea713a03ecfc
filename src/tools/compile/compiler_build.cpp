#include "tools/compile/compiler_build.h"

namespace camber {

const char* compiler_build() {
  return
#include "compiler_digest.inc"
      ;
}

}  // namespace camber
