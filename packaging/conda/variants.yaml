c_stdlib: [sysroot]
# memfd_create is newer than conda-forge's default of glibc 2.17.
c_stdlib_version: ["2.28"]
# The compiler that the tarball and the wheel are built and tested with.
cxx_compiler: [gxx]
cxx_compiler_version: ["12"]
