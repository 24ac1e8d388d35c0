// Stands in for the kernels in a build without CUDA. Such a build has only simulated GPUs, which
// run the CPU bodies.
#include <stdexcept>

#include "block.hpp"
#include "vector_scal.hpp"

void launch_vector_scal(yoke::Gpu& /*gpu*/, yoke::Vector<float> /*v*/, float /*factor*/) {
  throw std::logic_error("built without CUDA");
}

void launch_block(yoke::Gpu& /*gpu*/, yoke::Block<float> /*b*/, float /*factor*/) {
  throw std::logic_error("built without CUDA");
}
