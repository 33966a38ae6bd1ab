# conda-forge's g++ and glibc 2.28, for a program that runs on older systems than the one that builds it.
# Sourced after prerequisites.sh. The toolchain stays off PATH: only CMake is told of it.
# shellcheck shell=bash

TOOLCHAIN=$BUILD/toolchain
AARCH64_TOOLCHAIN=$BUILD/toolchain-aarch64
AARCH64_BUILD=$BUILD/aarch64

# Only their headers are used, so they serve any processor.
# spdlog is newer than Debian 12's, because clang-tidy cannot parse conda-forge's 1.10 and 1.11 with their fmt.
HEADER_PACKAGES=(libboost-headers=1.82 spdlog=1.17 nlohmann_json=3.11 xxhash=0.8)

# forget_rpath PREFIX: conda's g++ would have every program look for its libraries in PREFIX first.
forget_rpath() { sed -i 's/%{!static:-rpath [^}]*}//' "$1"/lib/gcc/*/*/specs; }

# The versions are near Debian 12's, so that the same code builds both ways. g++ 12.4 gives false -Warray-bounds warnings.
install_portable_toolchain() {
  local platform
  platform=linux-$(uname -m)
  platform=${platform/x86_64/64}
  conda_install "$TOOLCHAIN" "gxx_impl_$platform=12.2" "sysroot_$platform=2.28" "${HEADER_PACKAGES[@]}" \
    zstd-static=1.5 lz4-c=1.9 lz4-c-static=1.9 doctest=2.4.9
  forget_rpath "$TOOLCHAIN"
}

# unpack_arm64_packages PREFIX PACKAGE...: the headers and static libraries of Debian 12's.
# apt gets sources and lists of its own, so the machine gains no architecture, and may be Ubuntu, which keeps arm64 elsewhere.
unpack_arm64_packages() (
  local state=$1/apt package
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State="$state" -o Dir::Cache="$state")
  apt_install debian-archive-keyring
  step "Unpacking into $1, from Debian 12 for arm64: ${*:2}"
  rm -rf "$state"
  mkdir -p "$state/lists/partial"
  cd "$state" || exit
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main" >sources.list
  apt-get "${options[@]}" update
  apt-get "${options[@]}" download "${@:2}"
  for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C "$1" --strip-components=2 --wildcards '*/include/*.h' '*.a'
  done
  rm -rf "$state"
)

install_aarch64_toolchain() {
  conda_install "$AARCH64_TOOLCHAIN" gxx_impl_linux-aarch64=14.3 sysroot_linux-aarch64=2.28 "${HEADER_PACKAGES[@]}" doctest=2.4.9
  forget_rpath "$AARCH64_TOOLCHAIN"
  if [[ ! -f $AARCH64_TOOLCHAIN/lib/aarch64-linux-gnu/libzstd.a ]]; then
    have apt-get || die "building for aarch64 on another processor takes Debian or Ubuntu"
    unpack_arm64_packages "$AARCH64_TOOLCHAIN" liblz4-dev libzstd-dev
  fi
}

# is_portable_build FOLDER
is_portable_build() { grep -qsx "CMAKE_TOOLCHAIN_FILE:[A-Z]*=.*/packaging/portable/toolchain.cmake" "$1/CMakeCache.txt"; }

# configure_with_toolchain PREFIX FOLDER CMAKE-OPTION...: FOLDER keeps the toolchain when it is configured again.
configure_with_toolchain() {
  local prefix=$1 folder=$2
  apt_install cmake ninja-build
  # CMake keeps the compiler and the libraries that it found first.
  if [[ -f $folder/CMakeCache.txt ]] && { ! is_portable_build "$folder" || [[ $prefix/.specs -nt $folder/CMakeCache.txt ]]; }; then
    echo "$folder was configured for another compiler, so its settings are dropped"
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  fi
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$ROOT" -B "$folder" --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_TOOLCHAIN_FILE="$ROOT/packaging/portable/toolchain.cmake" "${@:3}"
}

# configure_portable_build FOLDER CMAKE-OPTION...
configure_portable_build() {
  install_portable_toolchain
  configure_with_toolchain "$TOOLCHAIN" "$@"
}

# cross_build_aarch64 CMAKE-OPTION...
cross_build_aarch64() {
  install_aarch64_toolchain
  configure_with_toolchain "$AARCH64_TOOLCHAIN" "$AARCH64_BUILD" -DAUTORDC_CROSS_AARCH64=ON "$@"
  BUILD=$AARCH64_BUILD build_autordc
}
