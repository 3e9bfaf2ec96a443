# cmake -S . -B build -DCMAKE_PREFIX_PATH=/path/to/target/dist
# cmake --build build && build/saxpy build/saxpy.offload
cmake_minimum_required(VERSION 3.16)
project(saxpy C)

option(LINK_STATICALLY "Put the runtime into the program" OFF)
set(LLVM_RELEASE 22 CACHE STRING "Whose ABI to use: 22 or 23")
set(TARGETS "sm_60,gfx942,spirv64,host" CACHE STRING "What to compile the kernel for")
find_package(Offload 0.1 REQUIRED)

add_custom_command(
  OUTPUT saxpy.offload
  COMMAND Offload::Command build "${CMAKE_CURRENT_SOURCE_DIR}/saxpy.c"
          --target "${TARGETS}" --output saxpy.offload
  DEPENDS saxpy.c
  VERBATIM)
add_custom_target(kernels ALL DEPENDS saxpy.offload)

add_executable(saxpy main.c)
if(LLVM_RELEASE EQUAL 23)
  set(abi 23)
endif()
if(LINK_STATICALLY)
  target_link_libraries(saxpy PRIVATE Offload::Static${abi})
else()
  target_link_libraries(saxpy PRIVATE Offload::Offload${abi})
endif()
