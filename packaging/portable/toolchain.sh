# conda-forge's g++ and glibc 2.28, for a program that runs on older systems than the one that builds it.
# Sourced after prerequisites.sh. The toolchain stays off PATH: only CMake is told of it.
# shellcheck shell=bash

TOOLCHAIN=$BUILD/toolchain

# The versions are near Debian 12's, so that the same code builds both ways. g++ 12.4 gives false -Warray-bounds warnings.
# spdlog is newer, because clang-tidy cannot parse conda-forge's 1.10 and 1.11 with their fmt.
install_portable_toolchain() {
  local platform
  platform=linux-$(uname -m)
  platform=${platform/x86_64/64}
  conda_install "$TOOLCHAIN" "gxx_impl_$platform=12.2" "sysroot_$platform=2.28" libboost-headers=1.82 spdlog=1.17 \
    nlohmann_json=3.11 xxhash=0.8 zstd-static=1.5 lz4-c=1.9 lz4-c-static=1.9 doctest=2.4.9
  # conda's g++ would have every program look for its libraries in this folder first.
  sed -i 's/%{!static:-rpath [^}]*}//' "$TOOLCHAIN"/lib/gcc/*/*/specs
}

# is_portable_build FOLDER
is_portable_build() { grep -qsx "CMAKE_TOOLCHAIN_FILE:[A-Z]*=.*/packaging/portable/toolchain.cmake" "$1/CMakeCache.txt"; }

# configure_portable_build FOLDER CMAKE-OPTION...: FOLDER keeps the toolchain when it is configured again.
configure_portable_build() {
  apt_install cmake ninja-build
  install_portable_toolchain
  # CMake keeps the compiler and the libraries that it found first.
  if [[ -f $1/CMakeCache.txt ]] && { ! is_portable_build "$1" || [[ $TOOLCHAIN/.specs -nt $1/CMakeCache.txt ]]; }; then
    echo "$1 was configured for another compiler, so its settings are dropped"
    rm -rf "$1/CMakeCache.txt" "$1/CMakeFiles"
  fi
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$ROOT" -B "$1" --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_TOOLCHAIN_FILE="$ROOT/packaging/portable/toolchain.cmake" "${@:2}"
}
