#!/usr/bin/env bash
# Unpacks this distribution's packages into a folder. It needs no root, and leaves the system's apt and dpkg alone.
#
#   debian_packages.sh native|arm64|source FOLDER PACKAGE...
#
# CAMBER_ARM64_SOURCES names a sources.list for arm64, to use in place of the one that follows from the system's.
set -euo pipefail

readonly kind=$1
folder=$(realpath --canonicalize-missing "$2")
shift 2
readonly record=$folder/.unpacked request="$*"
[[ -f $record && $(<"$record") == "$request" ]] && exit

if [[ $kind == source ]] && ! command -v dpkg-source >/dev/null; then
  echo "setup: building camber's libraries needs dpkg-source, make and perl; install them (apt install dpkg-dev)" >&2
  exit 1
fi

architecture=$(dpkg --print-architecture)
[[ $kind != arm64 ]] || architecture=arm64

# Ubuntu keeps arm64 apart, in a sibling of each archive. Mirrors may lack the sources of security updates, which reach
# the other suites later.
for_kind() {
  case $kind in
    arm64) sed -E 's,//([^/]*\.)?(archive|security)\.(ubuntu\.[a-z]+)/ubuntu/,//ports.\3/ubuntu/,; s,/ubuntu/ ,/ubuntu-ports/ ,' ;;
    source) sed '/-security /d; s/^deb /deb-src /' ;;
    *) cat ;;
  esac
}

# The system's own archives.
sources() {
  if [[ $kind == arm64 && -n ${CAMBER_ARM64_SOURCES-} ]]; then
    cat "$CAMBER_ARM64_SOURCES"
    return
  fi
  . /etc/os-release
  local release=${UBUNTU_CODENAME:-$VERSION_CODENAME} family=debian
  [[ -z ${UBUNTU_CODENAME-} ]] || family=ubuntu
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
    grep -E " ($release|(old)*stable|testing|unstable|sid)(-updates|-security)? (main|universe)$" |
    sed "s,^,deb [signed-by=/usr/share/keyrings/$family-archive-keyring.gpg] ," | for_kind | sort --unique
}

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial archives/partial nothing
touch status
if ! sources >sources.list; then
  echo "setup: apt's sources name no archive of this distribution's own release" >&2
  exit 1
fi

# The system's settings, proxies included, hold for everything else. Its hooks would act on the system, so they go.
printf '#clear %s;\n' APT::Update DPkg APT::Architectures >apt.conf
apt_get() {
  apt-get -qq --config-file apt.conf -o APT::Architecture="$architecture" -o APT::Architectures::="$architecture" \
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Debug::NoLocking=true -o Dir::State="$work" \
    -o Dir::State::status="$work/status" -o Dir::Cache="$work" -o Dir::Etc::SourceList="$work/sources.list" \
    -o Dir::Etc::SourceParts="$work/nothing" "$@"
}

apt_get update || echo "setup: going on with the $kind package lists that arrived" >&2
mkdir -p "$folder"
if [[ $kind == source ]]; then
  apt_get source --only-source --download-only "$@" >/dev/null
  for package; do
    rm -rf "${folder:?}/$package"
    dpkg-source -q --no-check --no-copy --extract "$package"_*.dsc "$folder/$package" # apt has checked it
  done
else
  apt_get download "$@"
  for package in *.deb; do dpkg-deb --extract "$package" "$folder"; done
fi
echo "$request" >"$record"
