yoke_internal_library(yoke_trace_reader STATIC
  trace/descriptions.cpp trace/efforts.cpp trace/event.cpp trace/event_stream.cpp trace/reader.cpp
  trace/trace.cpp)
target_link_libraries(yoke_trace_reader PUBLIC yoke_runtime PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(report)
