#pragma once

#include <functional>

#include "analysis/trace/event.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// Returns whether the events so far show the file to be a trace of Yoke's.
using EventVisitor = std::function<bool(const Event&)>;

/// Visits the events of a Chrome trace in any layout, without holding the file. Arrows may be
/// skipped. It stops early in a file that does not soon prove to be Yoke's. Returns whether it had
/// a list of events at all. Throws a BadTrace if it is not whole JSON or has too large an event,
/// and a std::system_error if it cannot be read.
bool for_each_event(const FileDescriptor& file, const EventVisitor& visit);

}  // namespace yoke::trace
