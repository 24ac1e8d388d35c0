yoke_internal_library(yoke_perfmodels STATIC
  bus_model.cpp codelet_model.cpp estimates/estimate.cpp estimates/fit.cpp estimates/footprint.cpp
  store/format_reader.cpp
  store/format_writer.cpp store/json_document.cpp store/origins.cpp store/records.cpp
  store/sampling_directory.cpp
  estimates/series.cpp shape_model.cpp store/store.cpp estimates/trend.cpp
  estimates/trial_budget.cpp estimates/workload.cpp)
target_link_libraries(yoke_perfmodels PUBLIC yoke_support PRIVATE nlohmann_json::nlohmann_json)

# For the tool alone.
yoke_internal_library(yoke_starpu_import STATIC
  starpu/bus_tables.cpp starpu/lines.cpp starpu/model_file.cpp)
target_link_libraries(yoke_starpu_import PUBLIC yoke_perfmodels)
