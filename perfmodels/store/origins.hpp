// Where a saved series' samples were measured, so that merging never counts one of them twice.
//
// A series keeps few of its measurements, so they cannot be recognised by their values. Instead it
// counts its samples by the sampling directory that first saved them, like a version vector. Each
// such count only grows, so whoever has the higher one has all the samples of the lower.
#pragma once

#include <cstdint>
#include <filesystem>

#include "perfmodels/estimates/series.hpp"

namespace yoke::perf {

/// The origin of samples that are first saved in this folder now. A copy of the folder is another
/// origin, so that both may go on learning and be merged afterwards.
Origin origin_in(const std::filesystem::path& folder);

/// Notes that `count` samples from `origin` are about to be appended to `saved`.
void note_origin(Series& saved, Origin origin, std::uint64_t count);

/// Adds to `ours` those samples of `theirs` that it has never had.
void merge_unseen(Series& ours, Series theirs);

}  // namespace yoke::perf
