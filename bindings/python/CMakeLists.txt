# The Python package. A build leaves it, ready to import, in `python` under the build's folder.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(yoke_python NOMINSIZE NB_SUPPRESS_WARNINGS
  native/arrays.cpp native/codelets.cpp native/failures.cpp native/handles.cpp
  native/interpreter.cpp native/kernels.cpp native/module.cpp native/plain_values.cpp
  native/session.cpp native/tasks.cpp)
target_include_directories(yoke_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(yoke_python PRIVATE yoke::yoke Python::NumPy)
target_compile_definitions(yoke_python PRIVATE
  YOKE_VERSION="${PROJECT_VERSION}" NPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION)
yoke_warnings(yoke_python)
set(package ${PROJECT_BINARY_DIR}/python/yoke)
# Its files are short, and most of their time would go to the same headers.
set_target_properties(yoke_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  include(Wheel.cmake)
  return()
endif()

file(MAKE_DIRECTORY ${package}/bin)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/yoke yoke/*.py)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/yoke/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/yoke ${package}/bin/yoke SYMBOLIC)
