// Kernels that nvcc compiles, for tests that g++ does.
#pragma once

#include <yoke/cuda.hpp>

namespace test {

using Counts = yoke::Vector<unsigned>;
using CountingKernel = void (*)(Counts);

// Each thread of these writes its block's size to its element.
CountingKernel plain_kernel();
CountingKernel kernel_bounded_to_96();
/// Has 64 doubles alive at once.
CountingKernel hungry_kernel();
/// By way of the last word of its dynamic shared memory.
CountingKernel sharing_kernel();
CountingKernel turing_kernel();

/// Launches a kernel whose parameters are of other types than these, from nvcc's side.
void fill_by_conversion(yoke::Gpu& gpu, yoke::Vector<float> v, int value);

}  // namespace test
