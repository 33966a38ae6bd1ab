# More checks for the cases about advice.

# no_advice [PATTERN]: autordc said nothing of its own in .said, or nothing that matches PATTERN.
no_advice() {
  advice
  if grep -Eq -- "${1:-.}" .advice; then fail "unwanted advice: ${1:-any}"; fi
}

# well_formed: each message ends with its fix, and shows no mangled name and no scratch file.
well_formed() {
  no_advice '_Z[0-9NL]|tmpxft|cudafe|part-[0-9]'
  if grep -Fq "$TMPDIR" .advice; then fail "advice names a scratch file"; fi
  awk '/^autordc:/ && NR > 1 && last !~ /^  fix: / {exit 1} {last = $0} END {exit last !~ /^  fix: /}' .advice ||
    fail "a message does not end with its fix"
}

# host_link ARGUMENTS...: g++ links through the hook.
host_link() { g++ "$($NVCC link-flags)" "$@" -o app; }
