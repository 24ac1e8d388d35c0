// Only nvcc knows what a name such as `all-major` stands for.
#include <vector>

namespace yoke::drivers::cuda {

// Declared in installation.hpp, which nvcc would parse once for each architecture.
std::vector<int> built_architectures() {  // NOLINT(misc-use-internal-linkage)
  std::vector<int> architectures;
#ifdef __CUDA_ARCH_LIST__
  architectures = {__CUDA_ARCH_LIST__};
#endif
  for (int& architecture : architectures) architecture /= 10;
  return architectures;
}

}  // namespace yoke::drivers::cuda
