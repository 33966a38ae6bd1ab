# Bash completion for autordc's own commands and settings. All else falls back to file names.
# shellcheck shell=bash

_autordc() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words=
  COMPREPLY=()
  if [[ $command == run || $command == launch ]] && ((COMP_CWORD > 1)); then
    if declare -F _command_offset >/dev/null; then
      _command_offset 2
    elif ((COMP_CWORD == 2)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return
  fi

  # Readline makes the = of --option=value a word of its own.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if [[ $previous == --autordc-lto || $previous == --autordc-shared ]]; then
    words="auto on off"
  elif [[ $previous == --autordc-explicit-rdc ]]; then
    words="keep optimize"
  elif [[ $previous == --autordc-compile ]]; then
    words="steps whole"
  elif [[ $command == explain && $previous == --format ]]; then
    words="text json dot"
  elif [[ $command == explain && $current == -* ]]; then
    words=--format
  elif [[ $command == tune && $current == -* ]]; then
    words="--output --build --timeout"
  elif [[ $current == --* ]]; then
    words="--autordc-nvcc= --autordc-lto= --autordc-portable --autordc-explicit-rdc= --autordc-direct-calls
           --autordc-compile= --autordc-launcher= --autordc-cache-dir= --autordc-cache-size= --autordc-log=
           --autordc-shared= --autordc-tuning= --autordc-disable"
  elif [[ $command == cache ]] && ((COMP_CWORD == 2)); then
    words="show trim clear"
  elif ((COMP_CWORD == 1)); then
    words="run launch link-flags explain tune seal doctor cache fingerprint help version"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace; fi
}

complete -o default -F _autordc autordc
