yoke_internal_library(yoke_sched_policies STATIC
  backlog.cpp plans/blocking.cpp critical_path.cpp dmda.cpp eager.cpp exploration.cpp fair_queue.cpp
  history.cpp plans/memory_plan.cpp stealing_queues.cpp work_stealing.cpp)
target_link_libraries(yoke_sched_policies PUBLIC yoke_perfmodels)
