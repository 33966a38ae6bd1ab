# shellcheck shell=bash
# What the cases with forged records share. Whatever a forged field names would only make a file called marker.
FORGE=$(dirname "$NVCC")/tests/forge-record
needs "$FORGE"
export MARKER=$PWD/marker

# The traps, by the names that tools look for. Both kinds are tried once, to show that they would be seen.
mkdir traps
cat >traps/program <<'END'
#!/bin/sh
: >"$MARKER"
END
chmod +x traps/program
for name in gcc g++ cc1plus as cicc cudafe++ ptxas fatbinary nvlink; do cp traps/program "traps/$name"; done
gcc -shared -fPIC -x c - -o traps/library.so <<'END'
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void mark(void) { fclose(fopen(getenv("MARKER"), "w")); }
END
traps/program
rm marker
LD_PRELOAD=$PWD/traps/library.so /bin/true
rm marker

# Most records are refused before any tool runs, so the objects of the fixture serve with any toolkit.
FIXTURE=$CASES/../fixtures/record-v1
cp "$FIXTURE/importer.o" "$FIXTURE/recipe.o" "$FIXTURE/recipe.cu" .
ar x "$FIXTURE/libportable.a"

files() { find . -type f ! -name .said ! -name .advice ! -name app -exec cksum {} + | sort; }

# link_forged OBJECT FIELD VALUE...: links with a forged copy of OBJECT, and sets $status. No file but app may change.
link_forged() {
  local before other=importer.o
  [[ $1 != importer.o ]] || other=portable.o
  "$FORGE" "$1" forged.o "${@:2}"
  before=$(files)
  status=0
  "$NVCC" "$ARCH" forged.o "$other" -o app >.said 2>&1 || status=$?
  diff <(echo "$before") <(files) || fail "files changed with: $*"
  ((status < 128)) || fail "crashed with: $*"
}

# rejects PATTERN OBJECT FIELD VALUE...: the link is refused, with advice that names the object and matches PATTERN.
rejects() {
  link_forged "${@:2}"
  ((status != 0)) || fail "linked with: ${*:2}"
  (advice 'forged\.o' "$1") || { cat .said; fail "with: ${*:2}"; }
}

# accepts OBJECT FIELD VALUE...: the link takes the values as data, and succeeds.
accepts() {
  link_forged "$@"
  ((status == 0)) || { cat .said; fail "did not link with: $*"; }
}

# For cases whose links get as far as the tools: the same objects, from this toolkit.
compile_anew() {
  cp "$FIXTURE/importer.cu" "$FIXTURE/portable.cu" .
  calls_its_own recipe.cu
  "$NVCC" "$ARCH" -c importer.cu recipe.cu -DOFFSET=42
  "$NVCC" "$ARCH" -c portable.cu --autordc-portable
}
