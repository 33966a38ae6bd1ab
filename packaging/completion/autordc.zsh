#compdef autordc
# Zsh completion for autordc's own commands and settings. All else falls back to file names.

local -a own_commands=(
  'run:run a build, with nvcc and all links hooked'
  'launch:run one compiler command, hooked'
  'link-flags:print the flag that hooks a g++ or clang++ link'
  'explain:say which files are relocatable, and why'
  'tune:time the kernels of a program, and write down the fastest code'
  'seal:device-link a static library in place'
  'doctor:check the toolkit, compiler, LTO, hook and cache'
  'cache:show, trim or clear the cache'
  'fingerprint:print what shapes an object, for ccache'
  "help:print autordc's help"
  "version:print autordc's version"
)
local -a settings=(
  '--autordc-nvcc=-[the real nvcc]:program:_files'
  '--autordc-lto=-[link-time optimisation of joined files]:mode:(auto on off)'
  '--autordc-tuning=-[link the code that tune has found fastest]:file:_files'
  '--autordc-portable[all objects link without their source]'
  '--autordc-explicit-rdc=-[obey -rdc=true, or let autordc decide]:mode:(keep optimize)'
  '--autordc-direct-calls[speed up the indirect calls of a self-contained file]'
  '--autordc-shared=-[what device code a shared library lends]:extent:(auto on off)'
  '--autordc-compile=-[run the steps of nvcc side by side, or nvcc itself]:way:(steps whole)'
  '--autordc-launcher=-[a program in front of each step]:program:_command_names -e'
  '--autordc-cache-dir=-[the cache folder]:folder:_files -/'
  '--autordc-cache-size=-[the limit of the cache]:size:'
  '--autordc-log=-[append a log to this file]:file:_files'
  '--autordc-disable[behave as plain nvcc]'
)

if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
  _describe command own_commands
  _files
  return 0
fi

case $words[2] in
  run | launch) shift 2 words; ((CURRENT -= 2)); _normal ;;
  explain) _arguments '--format[the form of the answer]:format:(text json dot)' '*:file:_files' ;;
  tune) _arguments '--output[the tuning file]:file:_files' '--build[a command that links the program]:command:' \
    '--timeout[the limit for a run or a tool]:seconds:' '*:file:_files' ;;
  cache) ((CURRENT == 3)) && compadd show trim clear ;;
  seal) _files -g '*.a' ;;
  link-flags | fingerprint | help | version) _message 'no more arguments' ;;
  *) _arguments $settings '*:file:_files' ;;
esac
