#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/models/charts/curves.hpp"

namespace yoke::tool::models {

struct Prediction {
  Subject subject;
  Performer performer;
  perf::Size size;
  std::optional<perf::Guess> time_us{};  ///< Nothing where there are too few samples.
  std::optional<perf::Guess> energy_uj{};
};

/// `work` is shapes or a key like those of the record's entries, or else one number in the unit of
/// its sizes. Throws if it is none of these, or if nothing can be predicted.
std::vector<Prediction> predict(const perf::CodeletRecord& record, const std::string& work);

}  // namespace yoke::tool::models
