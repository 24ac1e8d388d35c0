#pragma once

#include <filesystem>

#include "runtime/trace/event_writer.hpp"
#include "runtime/trace/spool.hpp"

namespace yoke::trace {

/// Joins each task's submission with its run, and writes all the events. Its memory grows with the
/// data that is alive at once, and not with the tasks. Throws a std::system_error.
void transcribe(Spool& graph, Spool& events, const std::filesystem::path& scratch_directory,
                EventWriter& writer);

}  // namespace yoke::trace
