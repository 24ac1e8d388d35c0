target_sources(unit_tests PRIVATE cache_test.cpp fit_test.cpp parameters_test.cpp)
target_sources(api_tests PRIVATE source_kernel_test.cpp)

if(YOKE_WITH_CUDA)
  yoke_internal_library(yoke_launched_kernels STATIC launched.cu)
  # With no PTX, so that it runs on Turing alone.
  yoke_internal_library(yoke_turing_kernel STATIC turing.cu)
  set_target_properties(yoke_turing_kernel PROPERTIES CUDA_ARCHITECTURES 75-real)
  target_sources(unit_tests PRIVATE nvrtc_test.cpp)
  target_sources(api_tests PRIVATE launch_test.cpp)
  target_link_libraries(api_tests PRIVATE yoke_launched_kernels yoke_turing_kernel)
endif()

add_test(NAME CompileError.LAUNCHES
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DMISTAKES -I${PROJECT_SOURCE_DIR}/include
          ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp)
string(JOIN ".*error[^\n]*yoke: " complaints
  "yoke: a launch needs one argument for each" "an argument does not convert"
  "a source kernel's argument must be trivially copyable" "a tuned body must accept")
set_tests_properties(CompileError.LAUNCHES PROPERTIES
  LABELS uninstrumented PASS_REGULAR_EXPRESSION "${complaints}")
