#pragma once

#include <functional>
#include <optional>
#include <string>

#include "analysis/trace/event.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// Returns whether the events so far show the file to be a trace of Yoke's.
using EventVisitor = std::function<bool(const Event&)>;

/// How the events of a file ended.
struct EventsEnd {
  bool has_list = false;  ///< Whether it had a list of events at all.
  /// Set if the JSON breaks off, at the file's end or at a zero byte. It holds what has been read
  /// of the file beyond that point.
  std::optional<std::string> after_cut{};
};

/// Visits the events of a Chrome trace in any layout, without holding the file. Arrows may be
/// skipped. It stops early in a file that does not soon prove to be Yoke's. Throws a BadTrace for
/// what is not the start of JSON or has too large an event, and a std::system_error if it cannot
/// be read.
EventsEnd for_each_event(const FileDescriptor& file, const EventVisitor& visit);

}  // namespace yoke::trace
