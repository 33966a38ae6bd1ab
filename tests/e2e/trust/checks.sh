# What a file gives away, also in its compressed parts and in bytes that no section names.
# shellcheck shell=bash
READABLE='an image of PTX or IR|\.entry '

unpack() { PYTHONPATH=$CASES "$PYTHON" -S "$CASES/trust/unpack.py" "$1" >.unpacked; }

# shows FILE PATTERN
shows() {
  unpack "$1"
  grep -aEq -- "$2" .unpacked || fail "$1 lacks $2"
}

# hides FILE PATTERN
hides() {
  unpack "$1"
  no_match grep -aEo -- "$2" .unpacked || fail "$1 gives that away"
}

shows_its_code() { shows "$1" "$READABLE"; }
hides_its_code() { hides "$1" "$READABLE"; }
