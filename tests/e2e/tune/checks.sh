# More checks for the cases about tuning.

# needs_cupti: the case is skipped unless the toolkit has it.
needs_cupti() {
  local toolkit
  toolkit=$("$REAL" -dryrun a.o 2>&1 | sed -n 's/^#\$ _HERE_=//p')/..
  compgen -G "$toolkit/lib*/libcupti.so*" >/dev/null || [[ -d $toolkit/extras/CUPTI ]] || { echo "needs CUPTI"; exit 77; }
}

# pretend_gpu: from here on, tune finds one sm_90 GPU, or as many as GPUS says. Link a program with $PRETEND, and
# run it with `pretend`, which is described in pretend.py.
pretend_gpu() {
  needs_cupti
  mkdir .driver
  gcc -shared -fPIC "$CASES/tune/driver.c" -o .driver/libcuda.so.1
  gcc -c -fPIC "$CASES/tune/show_code.c" -o .driver/show_code.o
  printf '#!/bin/sh\nexec "%s" -S "%s" "$@"\n' "$PYTHON" "$CASES/tune/pretend.py" >.driver/pretend
  chmod +x .driver/pretend
  export LD_LIBRARY_PATH=$PWD/.driver:${LD_LIBRARY_PATH-} PATH=$PWD/.driver:$PATH
  export PRETEND="$PWD/.driver/show_code.o -Xlinker --wrap=__cudaRegisterFatBinary"
}

# entries FILE: its lines, without comments, headings and blank ones.
entries() { sed '/^[#[]/d; /^\s*$/d' "$1"; }

# tuned LINE ARGUMENT...: runs $NVCC with a tuning file of that one line, and leaves what it says in .said.
tuned() {
  echo "$1" >one.tuning
  AUTORDC_TUNING=one.tuning "$NVCC" "${@:2}" >.said 2>&1 || { cat .said; fail "failed with: $1"; }
}

# takes LINE ARGUMENT...: the same, and it says nothing.
takes() {
  tuned "$@"
  [[ ! -s .said ]] || { cat .said; fail "was not quiet with: $1"; }
}
