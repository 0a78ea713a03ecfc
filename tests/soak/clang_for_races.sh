#!/usr/bin/env bash
# As CAMBER_CLANG, this instruments kernels for ThreadSanitizer, whose functions the program that loads them supplies.
# The version differs from clang's own, so the kernel cache keeps the two kinds of code apart.
set -euo pipefail
clang=clang$("$(dirname "$0")/../../tools/setup.sh" llvm-suffix)
case " $* " in
  " --version ") echo "ThreadSanitizer with $("$clang" --version)" ;;
  *" -shared "*) exec "$clang" "$@" -Wl,-z,undefs ;;
  *) exec "$clang" "$@" -fsanitize=thread ;;
esac
