# StarPU's interface. scripts/test-starpu runs StarPU's own programs on it.
yoke_internal_library(yoke_starpu_test_support OBJECT support.cpp)
target_link_libraries(yoke_starpu_test_support PUBLIC GTest::gmock yoke::starpu)
target_compile_options(yoke_starpu_test_support PRIVATE -O0)

yoke_test_program(starpu_tests
  SOURCES data_test.cpp interface_test.cpp misuse_test.cpp random_test.cpp task_test.cpp
  LIBRARIES yoke_starpu_test_support yoke_test_kernels yoke::starpu yoke::yoke)

set(libraries $<TARGET_FILE:yoke_starpu>)
if(YOKE_WITH_MPI)
  add_subdirectory(mpi)
  list(APPEND libraries $<TARGET_FILE:yoke_starpu_mpi>)
endif()

add_test(NAME StarpuNames.AreThoseInTheDocs
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-names ${PROJECT_SOURCE_DIR}/docs/starpu-names.md
          $<BOOL:${YOKE_WITH_CUDA}> ${libraries})
set_tests_properties(StarpuNames.AreThoseInTheDocs PROPERTIES LABELS uninstrumented)

# These are built as users build them, through pkg-config.
find_program(YOKE_GFORTRAN gfortran)
if(YOKE_GFORTRAN AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  foreach(source examples/starpu/norm.c examples/starpu/norm.f90 tests/starpu/calls.f90)
    get_filename_component(name ${source} NAME)
    add_test(NAME StarpuPrograms.${name}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-and-run ${PROJECT_BINARY_DIR}/starpu ${PROJECT_SOURCE_DIR}/${source})
  endforeach()
endif()
find_package(OpenCL QUIET)
if(OpenCL_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME StarpuPrograms.opencl.c
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-and-run ${PROJECT_BINARY_DIR}/starpu
            ${CMAKE_CURRENT_SOURCE_DIR}/opencl.c pkgconfig-opencl)
  set_tests_properties(StarpuPrograms.opencl.c PROPERTIES SKIP_RETURN_CODE 77)
endif()
