add_library(yoke_headers INTERFACE)
set_target_properties(yoke_headers PROPERTIES EXPORT_NAME detail_headers)
target_include_directories(yoke_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(yoke_headers INTERFACE Threads::Threads)
target_compile_features(yoke_headers INTERFACE cxx_std_20)
# CMake before 3.25.2 cannot ask nvcc for C++20, and the feature fails where CUDA is not enabled.
target_compile_options(yoke_headers INTERFACE
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<VERSION_GREATER_EQUAL:$<TARGET_PROPERTY:CUDA_STANDARD>,20>>>:-std=c++20>)
