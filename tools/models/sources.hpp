// Finds and reads the files that `merge`, `import` and `check` are given.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "perfmodels/estimates/fit.hpp"
#include "perfmodels/store/records.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/directory.hpp"

namespace yoke::tool::models {

/// A model file of Yoke's, a bus file or an export. It throws a cause, which lacks the path.
perf::Collection read_yoke_file(const std::filesystem::path& file);

/// Gives what each file holds, from files and from sampling directories at any of their levels.
/// StarPU's files are read as holding `starpu`, and are refused without it.
std::vector<perf::Collection> read_sources(const Words& paths, std::optional<perf::Quantity> starpu,
                                           Failures& failures);

}  // namespace yoke::tool::models
