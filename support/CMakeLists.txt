yoke_internal_library(yoke_support STATIC
  affinity.cpp environment.cpp file_lock.cpp files.cpp fork.cpp idler.cpp table.cpp text.cpp thread.cpp
  memory_reserve.cpp)
target_link_libraries(yoke_support PUBLIC fmt::fmt Threads::Threads)
