include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/yoke-targets.cmake")

# Where CMake knows the feature, it also overrides a lower CUDA_STANDARD.
if("cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
  set_property(TARGET yoke::yoke APPEND PROPERTY INTERFACE_COMPILE_FEATURES cuda_std_20)
endif()
