# Makes $REAL a toolkit that also has an Arm target, laid out as NVIDIA's cross packages lay it out.
# ARM_CUDA_LIBRARIES is a folder with that target's libcudart_static.a and libcudadevrt.a. `prints` starts programs under qemu.
# shellcheck shell=bash
needs aarch64-linux-gnu-g++ qemu-aarch64
[[ -f ${ARM_CUDA_LIBRARIES-}/libcudadevrt.a ]] || { echo "needs ARM_CUDA_LIBRARIES"; exit 77; }
CROSS=aarch64-linux-gnu
ARM_KIT=$(dirname "$PWD")/arm-toolkit
ARM_LIB=$ARM_KIT/targets/sbsa-linux/lib

own=$(realpath "$("$REAL" -dryrun a.o 2>&1 | sed -n 's/^#\$ _HERE_=//p')/..")
host=$own/targets/x86_64-linux
[[ -d $host ]] || host=$own
mkdir -p "$ARM_KIT"/{bin,nvvm/lib64,targets/x86_64-linux} "$ARM_LIB"
ln -s "$own"/bin/* "$ARM_KIT/bin/"
cp --remove-destination "$own/bin/nvcc" "$ARM_KIT/bin/"
ln -s "$own"/nvvm/{bin,libdevice} "$ARM_KIT/nvvm/"
ln -s "$(find -L "$own"/nvvm "$host"/lib -name 'libnvvm.so*' -print -quit)" "$ARM_KIT/nvvm/lib64/libnvvm.so"
ln -s "$host"/{include,lib} "$ARM_KIT/targets/x86_64-linux/"
ln -s "$host"/{include,lib} "$ARM_KIT/"
ln -s "$host/include" "$ARM_KIT/targets/sbsa-linux/"
ln -s "$ARM_CUDA_LIBRARIES"/libcud{art_static,adevrt}.a "$ARM_LIB"
export REAL=$ARM_KIT/bin/nvcc AUTORDC_NVCC=$ARM_KIT/bin/nvcc ARM="-ccbin $CROSS-g++" HAS_GPU=

# From here on, the compilers and binutils on PATH are Arm's, as on a Jetson.
act_as_arm_machine() {
  local tool
  mkdir "$ARM_KIT/path"
  for tool in gcc g++ ar ld nm objcopy ranlib strip; do ln -s "$(command -v "$CROSS-$tool")" "$ARM_KIT/path/$tool"; done
  for tool in ld.lld ld.mold; do
    if command -v $tool >/dev/null; then ln -s "$(command -v $tool)" "$ARM_KIT/path/$CROSS-$tool"; fi
  done
  ln -s gcc "$ARM_KIT/path/cc"
  ln -s g++ "$ARM_KIT/path/c++"
  PATH=$ARM_KIT/path:$PATH
}
