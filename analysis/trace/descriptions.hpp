// Reads the "args" of the events that describe a trace's machine, shapes and data. Each function
// throws a std::invalid_argument for a value that is missing, or at odds with what came before.
#pragma once

#include "analysis/trace/event.hpp"
#include "analysis/trace/trace.hpp"

namespace yoke::trace {

/// Throws a BadTrace for a version that this release does not know.
Setup read_setup(const Fields& args);
Gpu read_gpu(const Fields& args, const Setup& setup);
Shape read_shape(const Fields& args, const Setup& setup);
Data read_data(const Fields& args, const Trace& trace);

}  // namespace yoke::trace
