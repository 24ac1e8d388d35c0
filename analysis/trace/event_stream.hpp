#pragma once

#include <functional>

#include "analysis/trace/event.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// Visits the events of a Chrome trace in any layout, without holding the file. Arrows may be
/// skipped. Returns whether it had a list of events at all. Throws a BadTrace if it is not whole
/// JSON, and a std::system_error if it cannot be read.
bool for_each_event(const FileDescriptor& file, const std::function<void(const Event&)>& visit);

}  // namespace yoke::trace
