yoke_internal_library(yoke_support STATIC files.cpp table.cpp text.cpp)
target_link_libraries(yoke_support PUBLIC fmt::fmt)
