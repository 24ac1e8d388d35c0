#pragma once

#include <yoke/gpu.hpp>

namespace bench::on_gpu {

/// One thread adds one, in a kernel that `yoke::launch` enqueues.
void increment_by_helper(yoke::Gpu& gpu, int* counter);

}  // namespace bench::on_gpu
