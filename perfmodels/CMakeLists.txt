yoke_internal_library(yoke_perfmodels STATIC
  bus_model.cpp codelet_model.cpp format.cpp series.cpp shape_model.cpp store.cpp)
target_link_libraries(yoke_perfmodels PUBLIC yoke_support PRIVATE nlohmann_json::nlohmann_json)
