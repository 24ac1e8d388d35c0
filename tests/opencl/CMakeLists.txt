# What is particular to OpenCL. The other suites have rigs with OpenCL devices too.
find_package(OpenCL QUIET)
if(NOT OpenCL_FOUND)
  message(WARNING "Yoke: leaving out opencl_tests, which needs OpenCL's headers and loader")
  return()
endif()
yoke_test_program(opencl_tests
  SOURCES choice_test.cpp device_test.cpp failure_test.cpp launch_test.cpp memory_test.cpp
    mixed_test.cpp process_test.cpp
  LIBRARIES yoke_test_kernels yoke_runtime OpenCL::OpenCL)
target_compile_definitions(opencl_tests PRIVATE CL_TARGET_OPENCL_VERSION=120)
