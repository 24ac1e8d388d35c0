yoke_internal_library(yoke_runtime STATIC
  data/arena.cpp
  data/datum.cpp
  data/layout.cpp
  engine/api.cpp
  engine/core.cpp
  engine/core_data.cpp
  engine/cpu_workers.cpp
  engine/dispatcher.cpp
  engine/execution.cpp
  engine/gpu_copier.cpp
  engine/gpu_worker.cpp
  engine/holds.cpp
  engine/locator.cpp
  engine/machine.cpp
  engine/models.cpp
  engine/settings.cpp
  engine/staging.cpp
  engine/stream_set.cpp
  engine/thread_context.cpp
  engine/waits.cpp
  graph/codelet_state.cpp
  graph/failure_log.cpp
  graph/graph.cpp)
target_link_libraries(yoke_runtime PUBLIC yoke_drivers yoke_sched_policies)
