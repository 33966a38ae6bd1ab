# Makes `kit` the toolkit: links to the files of the real one, at `top`, so that single tools can be replaced.
# shellcheck shell=bash
top=$(dirname "$(dirname "$(realpath "$REAL")")")
[[ -f $top/bin/nvcc.profile ]] || { echo "needs a toolkit folder"; exit 77; }
mkdir kit
for part in bin include lib lib64 nvvm targets; do [[ ! -e $top/$part ]] || cp -rsL "$top/$part" kit/; done
rm kit/bin/nvcc
cp -p "$top/bin/nvcc" kit/bin/
export AUTORDC_NVCC=$PWD/kit/bin/nvcc
