// Reads StarPU's model files, of versions 44 and 45.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "perfmodels/estimates/fit.hpp"
#include "perfmodels/store/records.hpp"

namespace yoke::perf::starpu {

struct Origin {
  std::string symbol;
  std::string machine;
};

/// A file is named `symbol.host`, or by a symbol alone if that has a dot.
Origin origin_of(const std::string& file_name);

struct ModelFile {
  CodeletRecord record;
  std::vector<std::string> notes;  ///< Of what was odd, but no obstacle.
};

/// No field says whether a file holds times or energies. Throws a DamagedFile that names the line.
ModelFile read_model_file(std::string_view text, const Origin& origin, Quantity quantity);

/// Adds a copy of each imported entry of a single core or CUDA device, as an entry of the hardware
/// here. Of a machine's several GPUs, the one with the most samples is taken. Copies of
/// StarPU's entries are for that `version` of the codelet. Returns how many.
std::size_t adopt(CodeletRecord& imported, std::span<const Hardware> here, unsigned version = 0);

}  // namespace yoke::perf::starpu
