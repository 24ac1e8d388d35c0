#pragma once

#include <CLI/CLI.hpp>

namespace yoke::tool {

/// Adds `models` and its subcommands, which run while `app` parses.
void add_models_commands(CLI::App& app);

}  // namespace yoke::tool
