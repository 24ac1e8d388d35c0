yoke_internal_library(yoke_perfmodels STATIC
  bus_model.cpp codelet_model.cpp estimate.cpp fit.cpp footprint.cpp format_reader.cpp
  format_writer.cpp json_document.cpp origins.cpp records.cpp sampling_directory.cpp
  series.cpp shape_model.cpp store.cpp trend.cpp trial_budget.cpp workload.cpp)
target_link_libraries(yoke_perfmodels PUBLIC yoke_support PRIVATE nlohmann_json::nlohmann_json)

# For the tool alone.
yoke_internal_library(yoke_starpu_import STATIC
  starpu/bus_tables.cpp starpu/lines.cpp starpu/model_file.cpp)
target_link_libraries(yoke_starpu_import PUBLIC yoke_perfmodels)
