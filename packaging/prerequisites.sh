# Installs what building autordc needs, and builds it. Sourced by the scripts that start from a bare machine.
# Only apt's packages go outside the checkout; all else is in build/.
# shellcheck shell=bash

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$ROOT/build

step() { printf '\n== %s\n' "$*"; }
die() { printf '%s\n' "$@" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_has_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }
apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]; }

apt_update() {
  [[ ${apt_is_updated-} ]] && return
  ((EUID == 0)) || have sudo || die "packages are missing ($*), and installing them takes root or sudo"
  as_root apt-get update -qq || echo "apt-get update failed; going on with the lists at hand" >&2
  apt_is_updated=1
}

# apt_install PACKAGE...: a name that ends in ? is left out where this release has no such package.
apt_install() {
  local package missing=()
  if ! have apt-get; then
    echo "This is not Debian or Ubuntu; assuming that the likes of these are installed: ${*%\?}" >&2
    return
  fi
  for package; do
    apt_has_installed "${package%\?}" && continue
    apt_update "${package%\?}"
    if [[ $package != *\? ]] || apt_offers "${package%\?}"; then missing+=("${package%\?}"); fi
  done
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# pip_install FOLDER REQUIREMENT...: into a virtual environment, which is made if need be.
pip_install() {
  if [[ ! -x $1/bin/pip ]]; then
    apt_install python3-venv ca-certificates && python3 -m venv "$1" || return
  fi
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# conda_install PREFIX SPEC...: from conda-forge, unless PREFIX holds just that already.
conda_install() {
  local prefix=$1 client
  shift
  [[ -f $prefix/.specs && $(<"$prefix/.specs") == "$*" ]] && return
  step "Installing into $prefix, from conda-forge: $*"
  rm -rf "$prefix"
  if client=$(type -P micromamba || type -P mamba || type -P conda); then
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  else
    pip_install "$BUILD/rattler" py-rattler && "$BUILD/rattler/bin/python" "$ROOT/packaging/conda_create.py" "$prefix" "$@"
  fi || die "could not install from conda-forge: $*" \
    "fix: check the network, or put micromamba, mamba or conda on PATH; a CUDA toolkit with nvcc on PATH also does"
  echo "$*" >"$prefix/.specs"
}

# install_toolkit PREFIX VERSION: the compiler and the runtime, without conda's own g++.
install_toolkit() {
  conda_install "$1" "cuda-version=$2" cuda-nvcc-impl cuda-nvcc-tools cuda-cudart-static cuda-cudart-dev cuda-cccl
}

# install_wheel_toolkit FOLDER VERSION: for a release that conda-forge lacks. FOLDER/toolkit leads to it.
install_wheel_toolkit() {
  pip_install "$1" "cuda-toolkit[nvcc,cccl,cudart,tileiras]==$2.*"
  ln -sfn "$1"/lib/python3*/site-packages/nvidia/cu"${2%.*}" "$1/toolkit"
}

# Debian 12's cannot parse libstdc++'s ranges, and versions before 22 spend their time in system headers.
install_clang_tidy() { conda_install "$BUILD/clang-tidy" clang-tools=22.1 clang-22; }

# CUDA 13 accepts newer compilers and C libraries, but needs a driver of its own age and has dropped GPUs before sm_75.
toolkit_version_for_this_gpu() {
  local driver capability
  IFS=', ' read -r driver capability \
    < <(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || true
  if [[ $driver =~ ^[0-9]+\. && $capability =~ ^[0-9]+\.[0-9]$ ]] && ((${driver%%.*} < 580 || ${capability/./} < 75)); then
    echo 12.9
  else
    echo 13.2
  fi
}

has_gpu() { nvidia-smi -L &>/dev/null; }
try_nvcc() { nvcc -x cu -c /dev/null -o "$BUILD/nvcc-probe.o" 2>&1; }

# Where nvcc finds g++ too new, an older one goes first on PATH.
match_host_compiler() {
  local complaint newest version
  complaint=$(try_nvcc) && return
  if [[ $complaint =~ gcc\ versions\ later\ than\ ([0-9]+) ]]; then
    newest=${BASH_REMATCH[1]}
    for ((version = newest; version >= 11; version--)); do
      apt_install "g++-$version?"
      have "g++-$version" || continue
      mkdir -p "$BUILD/host-compiler"
      ln -sf "$(type -P "g++-$version")" "$BUILD/host-compiler/g++"
      ln -sf "$(type -P "g++-$version")" "$BUILD/host-compiler/c++"
      ln -sf "$(type -P "gcc-$version")" "$BUILD/host-compiler/gcc"
      echo "nvcc accepts no g++ later than $newest, so g++-$version stands in for it"
      add_to_path "$BUILD/host-compiler"
      complaint=$(try_nvcc) && return
      break
    done
  fi
  die "$complaint" "$(type -P nvcc) cannot compile an empty file with this machine's g++" \
    "fix: put a newer CUDA toolkit, or a g++ that this one supports, first on PATH"
}

# ADDED_PATH is what a later shell needs in front of its PATH to find the same tools.
add_to_path() {
  ADDED_PATH=$1:${ADDED_PATH-}
  PATH=$1:$PATH
}

# Leaves a working nvcc on PATH: the machine's own if it has one, and else one in build/cuda.
provide_toolkit() {
  local folder
  mkdir -p "$BUILD"
  for folder in "${CUDA_HOME-}" "${CUDA_PATH-}" /usr/local/cuda /opt/cuda; do
    if ! have nvcc && [[ $folder && -x $folder/bin/nvcc ]]; then add_to_path "$folder/bin"; fi
  done
  if ! have nvcc; then
    install_toolkit "$BUILD/cuda" "$(toolkit_version_for_this_gpu)"
    add_to_path "$BUILD/cuda/bin"
  fi
  match_host_compiler
}

install_build_packages() {
  apt_install g++ cmake ninja-build libboost-dev libspdlog-dev nlohmann-json3-dev libxxhash-dev libzstd-dev liblz4-dev
}

# The tools that some of the end-to-end cases drive.
install_case_packages() {
  apt_install python3-dev python3-setuptools make ccache meson lld clang gfortran libopenmpi-dev openmpi-bin \
    strace bear procps graphviz locales scons libtool-bin golang-go cargo 'mold?' 'sccache?' 'clang-19?' 'lld-19?' \
    'g++-aarch64-linux-gnu?' 'qemu-user?'
}

# install_arm_libraries FOLDER: the CUDA runtime for aarch64, in FOLDER/nvidia/cu13/lib.
install_arm_libraries() {
  [[ -d $1/nvidia ]] || pip_install "$1/pip" --target "$1" --no-deps --platform manylinux2014_aarch64 nvidia-cuda-runtime==13.0.96
}

# build_autordc CMAKE-OPTION...
build_autordc() {
  step "Building autordc"
  # Unlike -G, the variable leaves alone a folder that another generator has configured.
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$ROOT" -B "$BUILD" --log-level=WARNING "$@"
  cmake --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}
