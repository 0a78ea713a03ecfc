#!/usr/bin/env bash
# Unpacks this distribution's arm64 packages into a folder. It needs no root, and leaves the system's apt and dpkg alone.
#
#   arm64_packages.sh FOLDER PACKAGE...
#
# CAMBER_ARM64_SOURCES names a sources.list to use in place of the one that follows from the system's.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
shift
readonly record=$folder/.unpacked request="$*"
[[ -f $record && $(<"$record") == "$request" ]] && exit

# The system's own archives. Ubuntu keeps arm64 apart, in a sibling of each.
sources() {
  if [[ -n ${CAMBER_ARM64_SOURCES-} ]]; then
    cat "$CAMBER_ARM64_SOURCES"
    return
  fi
  . /etc/os-release
  local release=${UBUNTU_CODENAME:-$VERSION_CODENAME} family=debian
  [[ -z ${UBUNTU_CODENAME-} ]] || family=ubuntu
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
    grep -E " $release(-updates|-security)? (main|universe)$" |
    sed -E 's,//([^/]*\.)?(archive|security)\.(ubuntu\.[a-z]+)/ubuntu/,//ports.\3/ubuntu/,; s,/ubuntu/ ,/ubuntu-ports/ ,' |
    sort --unique | sed "s,^,deb [signed-by=/usr/share/keyrings/$family-archive-keyring.gpg] ,"
}

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial archives/partial nothing
touch status
sources >sources.list

# The system's settings, proxies included, hold for everything else. Its hooks would act on the system, so they go.
printf '#clear %s;\n' APT::Update DPkg APT::Architectures >apt.conf
apt_get() {
  apt-get -qq --config-file apt.conf -o APT::Architecture=arm64 -o APT::Architectures::=arm64 \
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Debug::NoLocking=true -o Dir::State="$work" \
    -o Dir::State::status="$work/status" -o Dir::Cache="$work" -o Dir::Etc::SourceList="$work/sources.list" \
    -o Dir::Etc::SourceParts="$work/nothing" "$@"
}

apt_get update || echo "setup: going on with the arm64 package lists that arrived" >&2
apt_get download "$@"
mkdir -p "$folder"
for package in *.deb; do dpkg-deb --extract "$package" "$folder"; done
echo "$request" >"$record"
