yoke_internal_library(yoke_support STATIC
  affinity.cpp directory_lock.cpp environment.cpp files.cpp fork.cpp idler.cpp table.cpp text.cpp thread.cpp)
target_link_libraries(yoke_support PUBLIC fmt::fmt Threads::Threads)
