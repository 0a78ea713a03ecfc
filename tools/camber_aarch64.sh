#!/usr/bin/env bash
# Stands in for the camber program, so that any test that compiles and runs a model can do so for AArch64: it compiles
# here, and runs everything else under qemu. The Cortex-A53 has no extension, so it would trap any that a kernel used.
# A variant that needs one gets the plainest processor that has it.
readonly root=$(dirname "$(realpath "$0")")/..
[[ ${1-} == compile ]] && exec "$root/build/camber" "$@" --target aarch64
case "$*" in
  *aarch64+fp16* | *aarch64+dotprod*) cpu=cortex-a76 ;;
  *aarch64+i8mm*) cpu=max ;;
  *) cpu=cortex-a53 ;;
esac
exec qemu-aarch64 -cpu "$cpu" -L /usr/aarch64-linux-gnu "$root/build-aarch64/camber" "$@"
