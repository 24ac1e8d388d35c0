#pragma once

#include <filesystem>

#include "analysis/trace/trace.hpp"

namespace yoke::trace {

/// Gives a linked Trace in which every index and id is in range, and every time is finite and no
/// interval runs backwards. A file that stops early gives what it has. Otherwise throws a
/// std::runtime_error that names the file and the cause.
Trace read_trace(const std::filesystem::path& path);

}  // namespace yoke::trace
