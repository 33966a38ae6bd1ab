# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir /some/where
context:
  version: "1.2.0"

package:
  name: autordc
  version: ${{ version }}

source:
  path: ../..

build:
  skip: not linux
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DAUTORDC_TESTS=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
  host:
    - libboost-headers
    - lz4-c
    - nlohmann_json
    - spdlog
    - xxhash
    - zstd
  # Only their headers are used. nvcc is no requirement, because it may come from outside conda.
  ignore_run_exports:
    by_name: [fmt, nlohmann_json-abi, spdlog, xxhash]

tests:
  - script:
      - test "$(autordc version)" = "autordc ${{ version }}"
      - test "$PREFIX/libexec/autordc/ld" -ef "$PREFIX/bin/autordc"

about:
  summary: A drop-in front end for nvcc that adds -rdc only where it is needed
  # The notices of the libraries that are built in.
  license_file: packaging/third-party-notices/
