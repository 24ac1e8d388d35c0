// What a build without CUDA finds installed.
#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/cuda/library/installation.hpp"

namespace yoke::drivers::cuda {

Driver inspect_driver() { return {}; }

Inventory list_gpus() { return no_gpus(inspect_driver()); }

std::vector<int> built_architectures() { return {}; }

CardCheck inspect_card(int /*ordinal*/) { return {"unknown GPU"}; }

std::string try_pinning(std::size_t /*bytes*/) { return explain(inspect_driver()).cause; }

}  // namespace yoke::drivers::cuda
