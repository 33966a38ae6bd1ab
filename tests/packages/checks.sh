# What must hold for an installed autordc. Each check takes its prefix, and works in the current folder.
# shellcheck shell=bash

check_libraries() {
  local others
  others=$(LC_ALL=C readelf --dynamic "$1/bin/autordc" |
    awk '/RPATH|RUNPATH/ || /NEEDED/ && !/\[(libc|libm|libdl|librt|libpthread|ld-linux.*)\.so/')
  [[ -z $others ]] || die "needs more than the system's C library:" "$others"
}

# glibc_versions PROGRAM: oldest first. Names such as GLIBC_ABI_DT_RELR come after all numbers.
glibc_versions() { LC_ALL=C readelf --wide --version-info "$1" | grep -oP 'Name: GLIBC_\K\S+' | sort -uV; }

check_symbol_versions() {
  local newest
  newest=$(glibc_versions "$1/bin/autordc" | tail -n 1)
  [[ $newest =~ ^2\.([0-9]+) ]] || die "needs GLIBC_$newest"
  ((BASH_REMATCH[1] <= 28)) || die "needs glibc $newest, which is newer than 2.28"
}

# A copy of the program builds the example with the loader and the libraries of glibc 2.28.
# Starting the loader by name would not do, because the program starts itself again as the linker hook.
check_on_old_glibc() {
  local libraries
  libraries=$(echo "$TOOLCHAIN"/*/sysroot/lib64)
  install -D "$1/bin/autordc" old-glibc/autordc
  patchelf --set-interpreter "$libraries/ld-2.28.so" old-glibc/autordc
  patchelf --force-rpath --set-rpath "$libraries" old-glibc/autordc
  LD_BIND_NOW=1 LD_DEBUG=libs old-glibc/autordc version 2>&1 | grep -F "calling init: $libraries/libc.so.6"
  XDG_CACHE_HOME=$PWD/old-glibc XDG_STATE_HOME=$PWD/old-glibc \
    old-glibc/autordc "$1"/share/doc/autordc/docs/example/*.cu -o old-glibc/example
  check_program old-glibc/example
}

# check_notices PATH: the file or folder has each library's notice, known by a line of its own.
check_notices() {
  local line
  for line in 'Boost Software License' 'Gabi Melman' 'Victor Zverovich' 'Niels Lohmann' 'xxHash Library' \
    'For Zstandard software' 'LZ4 Library' 'GCC RUNTIME LIBRARY EXCEPTION' 'GNU GENERAL PUBLIC LICENSE'; do
    grep -rqF "$line" "$1" || die "$1 lacks the notice with '$line'"
  done
}

check_hook() {
  local link
  for link in "$1"/libexec/autordc/ld{,.bfd,.gold,.lld,.mold}; do
    [[ $(readlink "$link") == ../../bin/autordc ]] || die "$link is not a relative link to autordc"
  done
  [[ $("$1/bin/autordc" link-flags) == "-B$(realpath "$1")/libexec/autordc/" ]] || die "the installed hook is not used"
}

# The man page and the completions name every command and setting that the program's help does.
check_documents() {
  local file word words
  words=$("$1/bin/autordc" help | grep -oP '^  autordc \K[a-z-]+|  \K[A-Z_]+(?==)')
  for file in "$1"/share/{man/man1/autordc.1*,bash-completion/completions/autordc,zsh/*/_autordc}; do
    gzip -cdf "$file" | tr -d '\134' | tr _ - >document
    for word in ${words//_/-}; do grep -qiw -- "$word" document || die "$file lacks $word"; done
  done
  test -f "$1/share/doc/autordc/docs/install.md"
  check_notices "$1/share/doc/autordc/third-party-notices"
}

check_program() {
  python3 "$ROOT/tests/e2e/modules.py" apart "$1" forces_kernel histogram_kernel
  if has_gpu; then "$1" | awk '{print; bodies += $(NF - 1)} END {exit bodies != 4096}'; fi
}

# The installed copy of the example, by hand and as a CMake project.
check_example() {
  local autordc
  autordc=$(realpath "$1")/bin/autordc
  export XDG_CACHE_HOME=$PWD/cache XDG_STATE_HOME=$PWD/state
  cp -r "$1/share/doc/autordc/docs/example" example
  "$autordc" example/*.cu -o by-hand
  check_program ./by-hand
  cmake -S example -B by-cmake -G Ninja -DCMAKE_CUDA_COMPILER="$autordc"
  cmake --build by-cmake
  check_program by-cmake/example
}

check_arm_program() {
  local facts alignments
  facts=$(LC_ALL=C readelf --wide --file-header --sections --segments "$1/bin/autordc")
  [[ $facts =~ Machine:\ +AArch64 ]] || die "is not for aarch64"
  [[ $facts != *.symtab* && $facts != *.debug_* ]] || die "is not stripped"
  # NVIDIA's Arm servers have pages of 64 KiB.
  alignments=$(awk '$1 == "LOAD" {print $NF}' <<<"$facts" | sort -u)
  [[ $alignments == 0x10000 ]] || die "is not laid out for pages of 64 KiB:" "$alignments"
  check_libraries "$1"
  check_symbol_versions "$1"
}

# The Arm program drives this machine's nvcc and g++, on glibc 2.28. They cannot start it as the linker hook, so a script does.
check_example_under_qemu() {
  local emulator=(qemu-aarch64 -L "$AARCH64_TOOLCHAIN/aarch64-conda-linux-gnu/sysroot" -E LD_BIND_NOW=1)
  export XDG_CACHE_HOME=$PWD/cache XDG_STATE_HOME=$PWD/state
  mkdir emulated
  # With this name, the hook does not take the script for the real linker.
  cat >emulated/autordc <<END
#!/usr/bin/env bash
exec ${emulator[*]@Q} -0 "\$0" $(printf %q "$PWD/$1/bin/autordc") "\$@"
END
  chmod +x emulated/autordc
  ln -s autordc emulated/ld
  emulated/autordc -c "$1"/share/doc/autordc/docs/example/*.cu
  nvcc -nodlink -Xcompiler "-B$PWD/emulated/" ./*.o -o example
  check_program ./example
}

check_tree() {
  check_libraries "$1"
  check_hook "$1"
  check_documents "$1"
  check_example "$1"
}
