// The subcommands of `yoke models`. Each throws a std::exception whose text is for the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace yoke::tool::models {

using Words = std::vector<std::string>;

void list_models(bool as_json);
void show_model(const std::string& name, bool as_json);
void show_prediction(const std::string& name, const std::string& work, bool as_json);
void show_bus(bool as_json);
void plot_model(const std::string& name, const std::optional<std::string>& output);
/// Without a path, it checks the sampling directory.
void check_models(const std::optional<std::string>& path);
void merge_models(const Words& paths);

struct ResetOptions {
  Words names;
  bool all = false;
  bool bus = false;
  std::optional<std::string> device;
};
void reset_models(const ResetOptions& options);

struct ExportOptions {
  Words names;  ///< Without any, every codelet and the bus.
  bool as_json = false;
  bool as_csv = false;
  std::optional<std::string> output;
};
void export_models(const ExportOptions& options);

struct ImportOptions {
  Words paths;
  bool adopt = false;
  bool energy = false;
  std::optional<std::string> name;
};
void import_models(const ImportOptions& options);

}  // namespace yoke::tool::models
