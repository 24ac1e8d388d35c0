// Which blocks of a kernel fit on a card. It calls no CUDA.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "yoke/cuda.hpp"

namespace yoke::drivers::cuda {

struct Card {
  std::string name;
  int capability = 0;  ///< 90 for 9.0.
  std::size_t multiprocessors = 0;
  std::size_t most_blocks = 0;
  // The limits of one block:
  std::size_t threads = 0;
  std::size_t registers = 0;
  std::size_t shared_bytes = 0;  ///< For a kernel that opts in.
};

/// Of one kernel on one card.
struct KernelFacts {
  std::string label;          ///< For messages: `kernel scale`.
  std::size_t registers = 0;  ///< For each thread.
  std::size_t static_shared_bytes = 0;
  /// The driver's limit on a block, from the registers, the card and `__launch_bounds__`.
  std::size_t most_threads = 0;
  /// Drivers before CUDA 12.4 do not tell.
  std::optional<std::vector<std::size_t>> parameter_sizes{};
  /// As C++ spells them. Only a source kernel has these.
  std::optional<std::vector<std::string>> parameter_types{};
};

struct GridShape {
  unsigned blocks;
  unsigned block;
  unsigned dynamic_shared_bytes;
};

/// Throws an Error that says why, if the launch cannot be made. Requires some threads.
GridShape fit_launch(const Launch& launch, const KernelFacts& kernel, const Card& card);

}  // namespace yoke::drivers::cuda
