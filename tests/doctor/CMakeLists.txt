target_sources(unit_tests PRIVATE findings_test.cpp settings_test.cpp)
target_link_libraries(unit_tests PRIVATE yoke_doctor)

set(stub_driver "")
set(broken_driver "")
if(YOKE_WITH_CUDA)
  find_file(found_stub stubs/libcuda.so PATHS ${CUDAToolkit_LIBRARY_DIR} NO_DEFAULT_PATH NO_CACHE)
  if(found_stub)
    set(stub_driver ${found_stub})
  endif()
  add_library(yoke_broken_driver MODULE broken_driver.cpp)
  yoke_warnings(yoke_broken_driver)
  add_dependencies(cli_tests yoke_broken_driver)
  set(broken_driver $<TARGET_FILE:yoke_broken_driver>)
endif()

target_sources(cli_tests PRIVATE command_test.cpp)
target_compile_definitions(cli_tests PRIVATE PROJECT_PATH="${PROJECT_SOURCE_DIR}"
  STUB_DRIVER_PATH="${stub_driver}" BROKEN_DRIVER_PATH="${broken_driver}")
