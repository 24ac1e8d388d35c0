yoke_internal_library(yoke_trace_reader STATIC trace/efforts.cpp trace/trace.cpp)
target_link_libraries(yoke_trace_reader PUBLIC yoke_runtime PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(report)
