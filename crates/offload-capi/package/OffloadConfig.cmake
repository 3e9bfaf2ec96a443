# find_package(Offload) gives Offload::Offload, Offload::Static, Offload::SYCL and Offload::Command.
if(TARGET Offload::Offload)
  return()
endif()
get_filename_component(_offload "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Offload::Offload SHARED IMPORTED)
set_target_properties(Offload::Offload PROPERTIES
  IMPORTED_LOCATION "${_offload}/lib/libLLVMOffload.so.22.1"
  IMPORTED_SONAME libLLVMOffload.so.22.1)

add_library(Offload::Static STATIC IMPORTED)
set_target_properties(Offload::Static PROPERTIES
  IMPORTED_LOCATION "${_offload}/lib/libLLVMOffload.a"
  INTERFACE_LINK_LIBRARIES "m;dl;pthread")

set_target_properties(Offload::Offload Offload::Static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_offload}/include;${_offload}/include/offload")

add_library(Offload::SYCL SHARED IMPORTED)
set_target_properties(Offload::SYCL PROPERTIES
  IMPORTED_LOCATION "${_offload}/lib/liboffload_sycl.so.1"
  IMPORTED_SONAME liboffload_sycl.so.1
  INTERFACE_LINK_LIBRARIES Offload::Offload)

add_executable(Offload::Command IMPORTED)
set_target_properties(Offload::Command PROPERTIES IMPORTED_LOCATION "${_offload}/bin/offload")
unset(_offload)
