// What stands behind `Runtime::calibrate` and `Runtime::predict`.
#pragma once

#include <memory>
#include <vector>

#include "runtime/api/core.hpp"
#include "yoke/models.hpp"

namespace yoke::detail {

void calibrate(const std::shared_ptr<Core>& core, const Sweep& sweep, const CodeletPtr& codelet,
               CopyArguments copy, const SpecimenMaker& make);
std::vector<Prediction> predict(Core& core, const CodeletPtr& codelet, const Specimen& specimen);

}  // namespace yoke::detail
