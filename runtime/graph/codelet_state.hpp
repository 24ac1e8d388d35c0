#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "yoke/detail/bridge.hpp"

namespace yoke::runtime {

/// Codelets that share performance models. There is one of each for the life of the process.
struct CodeletKind {
  std::string name;
  std::string signature;
  std::size_t cpu_variants = 0;
  std::size_t cuda_variants = 0;
  std::size_t index = 0;  ///< Small and dense, for a runtime's table of models.

  /// How messages name it: `codelet "gemm"`.
  [[nodiscard]] std::string describe() const;
};

}  // namespace yoke::runtime

namespace yoke::detail {

struct CodeletState {
  const runtime::CodeletKind* kind = nullptr;
  std::vector<Body> cpu;
  std::vector<Body> cuda;
  bool plain = true;  ///< Destroying it runs none of the user's code, so it may happen at any time.
};

}  // namespace yoke::detail
