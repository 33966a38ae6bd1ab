# What must hold for an installed autordc. Each check takes its prefix, and works in the current folder.
# shellcheck shell=bash

check_libraries() {
  local others
  others=$(LC_ALL=C readelf --dynamic "$1/bin/autordc" | awk '/NEEDED/ && !/\[(libc|libm|ld-linux.*)\.so/')
  [[ -z $others ]] || die "needs more than the C library:" "$others"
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

check_tree() {
  check_libraries "$1"
  check_hook "$1"
  check_documents "$1"
  check_example "$1"
}
