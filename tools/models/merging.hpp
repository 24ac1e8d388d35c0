#pragma once

#include <span>

#include "perfmodels/store/records.hpp"
#include "tools/models/directory.hpp"

namespace yoke::tool::models {

/// Adds the samples that the directory does not have yet, and prints a line for each model.
void merge_into(const perf::SamplingDirectory& directory, std::span<const perf::Collection> sources,
                Failures& failures);

}  // namespace yoke::tool::models
