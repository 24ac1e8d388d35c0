#include "tools/models/command_line.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "tools/models/commands.hpp"

namespace yoke::tool::models {
namespace {

constexpr const char* kNameHelp = "The codelet's name";
constexpr const char* kOutputHelp = "Write to this file. Default: standard output";

/// CLI11 splits `[a,b]` if a list takes extra words, so this one only ever waits for more.
CLI::Option* add_words(CLI::App& command, const char* name, Words& words, const char* help) {
  constexpr int kMoreThanAnyCommandLine = 1 << 24;
  return command.add_option(name, words, help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->expected(kMoreThanAnyCommandLine, -1)
      ->allow_extra_args(false);
}

void add_list(CLI::App& models) {
  const auto as_json = std::make_shared<bool>();
  CLI::App* const command = models.add_subcommand("list", "List the codelets that have models");
  command->add_flag("--json", *as_json, "Print JSON");
  command->callback([as_json] { list_models(*as_json); });
}

void add_show(CLI::App& models) {
  struct Options {
    std::string name;
    std::string at;
    bool bus = false;
    bool as_json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* const command = models.add_subcommand("show", "Show a codelet's model, or the bus");
  CLI::Option* const name = command->add_option("NAME", options->name, kNameHelp);
  CLI::Option* const at = command->add_option(
      "--at", options->at, "Predict for these shapes (768x768,768), this key or this size");
  command->add_flag("--bus", options->bus, "Show the bus")->excludes(name)->excludes(at);
  command->add_flag("--json", options->as_json, "Print JSON");
  command->callback([options, name, at] {
    if (options->bus) {
      show_bus(options->as_json);
    } else if (name->empty()) {
      throw CLI::RequiredError("NAME or --bus");
    } else if (at->empty()) {
      show_model(options->name, options->as_json);
    } else {
      show_prediction(options->name, options->at, options->as_json);
    }
  });
}

void add_plot(CLI::App& models) {
  const auto name = std::make_shared<std::string>();
  const auto output = std::make_shared<std::optional<std::string>>();
  CLI::App* const command = models.add_subcommand("plot", "Draw time against size, as an SVG");
  command->add_option("NAME", *name, kNameHelp)->required();
  command->add_option("-o,--output", *output, kOutputHelp);
  command->callback([name, output] { plot_model(*name, *output); });
}

void add_check(CLI::App& models) {
  const auto path = std::make_shared<std::optional<std::string>>();
  CLI::App* const command = models.add_subcommand("check", "Report files that runs cannot use");
  command->add_option("PATH", *path, "A model file or a folder. Default: the sampling directory");
  command->callback([path] { check_models(*path); });
}

void add_merge(CLI::App& models) {
  const auto paths = std::make_shared<Words>();
  CLI::App* const command = models.add_subcommand("merge", "Add the samples of other Yoke models");
  add_words(*command, "PATH", *paths, "Sampling directories, model files or exports")->required();
  command->callback([paths] { merge_models(*paths); });
}

void add_reset(CLI::App& models) {
  const auto options = std::make_shared<ResetOptions>();
  CLI::App* const command = models.add_subcommand("reset", "Forget models");
  CLI::Option* const names = add_words(*command, "NAME", options->names, "The codelets' names");
  command->add_flag("--all", options->all, "Every codelet")->excludes(names);
  command->add_flag("--bus", options->bus, "The bus");
  command->add_option("--device", options->device, "Only on this kind of device: cpu, cuda, ...");
  command->callback([options] {
    if (options->names.empty() && !options->all && !options->bus) {
      throw CLI::RequiredError("NAME, --all or --bus");
    }
    reset_models(*options);
  });
}

void add_export(CLI::App& models) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App* const command = models.add_subcommand("export", "Write models as JSON or CSV");
  add_words(*command, "NAME", options->names, "The codelets' names. Default: all, and the bus");
  command->add_flag("--json", options->as_json, "JSON, which is the default");
  command->add_flag("--csv", options->as_csv, "CSV, which is the default for a .csv file")
      ->excludes("--json");
  command->add_option("-o,--output", options->output, kOutputHelp);
  command->callback([options] { export_models(*options); });
}

void add_import(CLI::App& models) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::App* const command = models.add_subcommand("import", "Read StarPU's models, or an export");
  add_words(*command, "PATH", options->paths, "Model files or sampling directories")->required();
  command->add_flag("--adopt", options->adopt, "Use them for this machine's hardware too");
  command->add_flag("--energy", options->energy, "StarPU's files hold joules, not microseconds");
  command->add_option("--name", options->name, "Give the model this name. Default: its symbol");
  command->callback([options] { import_models(*options); });
}

void flush_standard_output() {
  if (std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace
}  // namespace yoke::tool::models

void yoke::tool::add_models_commands(CLI::App& app) {
  using namespace models;
  CLI::App* const command = app.add_subcommand("models", "Look at and manage performance models");
  command->require_subcommand(1);
  for (const auto add :
       {add_list, add_show, add_plot, add_check, add_merge, add_reset, add_export, add_import}) {
    add(*command);
  }
  command->callback(flush_standard_output);
}
