yoke_internal_library(yoke_trace_reader STATIC
  trace/descriptions.cpp trace/efforts.cpp trace/event.cpp trace/event_stream.cpp trace/reader.cpp
  trace/trace.cpp)
target_link_libraries(yoke_trace_reader PUBLIC yoke_runtime PRIVATE nlohmann_json::nlohmann_json)

yoke_internal_library(yoke_simulation STATIC
  simulation/inputs/gpu_costs.cpp
  simulation/inputs/machine_file.cpp
  simulation/inputs/overheads.cpp
  simulation/inputs/scenario.cpp
  simulation/inputs/script.cpp
  simulation/simulator.cpp
  simulation/stand_ins.cpp
  simulation/inputs/task_costs.cpp
  simulation/virtual_calls.cpp
  simulation/virtual_cores.cpp
  simulation/virtual_gpu.cpp
  simulation/virtual_program.cpp
  simulation/virtual_ranks.cpp)
target_link_libraries(yoke_simulation PUBLIC yoke_trace_reader PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(report)
