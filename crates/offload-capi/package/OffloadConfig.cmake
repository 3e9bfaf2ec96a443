# find_package(Offload) gives Offload::Command, and libraries with the ABI of either release of LLVM:
#   22: Offload::Offload, Offload::Static and Offload::SYCL
#   23: Offload::Offload23, Offload::Static23 and Offload::SYCL23
if(TARGET Offload::Offload)
  return()
endif()
get_filename_component(_offload "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_offload_add_libraries llvm target_suffix file_suffix include)
  add_library(Offload::Offload${target_suffix} SHARED IMPORTED)
  set_target_properties(Offload::Offload${target_suffix} PROPERTIES
    IMPORTED_LOCATION "${_offload}/lib/libLLVMOffload.so.${llvm}.1"
    IMPORTED_SONAME libLLVMOffload.so.${llvm}.1)

  add_library(Offload::Static${target_suffix} STATIC IMPORTED)
  set_target_properties(Offload::Static${target_suffix} PROPERTIES
    IMPORTED_LOCATION "${_offload}/lib/libLLVMOffload${file_suffix}.a"
    INTERFACE_LINK_LIBRARIES "m;dl;pthread")

  # CMake refuses a program that links both releases, since their functions have the same names.
  set_target_properties(Offload::Offload${target_suffix} Offload::Static${target_suffix} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_offload}/${include};${_offload}/${include}/offload"
    INTERFACE_OFFLOAD_LLVM_RELEASE ${llvm}
    COMPATIBLE_INTERFACE_STRING OFFLOAD_LLVM_RELEASE)

  add_library(Offload::SYCL${target_suffix} SHARED IMPORTED)
  set_target_properties(Offload::SYCL${target_suffix} PROPERTIES
    IMPORTED_LOCATION "${_offload}/lib/liboffload_sycl${file_suffix}.so.1"
    IMPORTED_SONAME liboffload_sycl${file_suffix}.so.1
    INTERFACE_LINK_LIBRARIES Offload::Offload${target_suffix})
endfunction()
_offload_add_libraries(22 "" "" include)
_offload_add_libraries(23 23 -23 include/offload-23)

add_executable(Offload::Command IMPORTED)
set_target_properties(Offload::Command PROPERTIES IMPORTED_LOCATION "${_offload}/bin/offload")
unset(_offload)
