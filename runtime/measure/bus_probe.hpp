#pragma once

#include "runtime/measure/models.hpp"
#include "runtime/platform/machine.hpp"

namespace yoke::runtime {

/// Times a few copies over each link of which the models know nothing plausible. It stops early
/// rather than keep a program waiting, and a link that it cannot time keeps its typical figures.
void probe_bus(const Machine& machine, Models& models);

}  // namespace yoke::runtime
