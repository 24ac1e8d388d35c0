// Launches in a build without CUDA. It calls no CUDA body, but programs that have some must link.
#include "drivers/cuda/kernels/kernel_errors.hpp"
#include "drivers/cuda/kernels/nvrtc.hpp"
#include "yoke/cuda.hpp"

namespace yoke {

constexpr const char* kCannotLaunch = "this Yoke was built without CUDA, so it launches no kernel";

unsigned detail::launch_compiled(Gpu& /*gpu*/, const CompiledKernel& /*kernel*/,
                                 const Launch& /*launch*/, void** /*arguments*/) {
  throw Error(ErrorCode::device_failed, kCannotLaunch);
}

unsigned detail::launch_source(Gpu& /*gpu*/, SourceProgram& /*program*/, const Launch& /*launch*/,
                               void** /*arguments*/, std::span<const ArgumentType> /*types*/) {
  throw Error(ErrorCode::device_failed, kCannotLaunch);
}

int drivers::cuda::supported_cuda_version() { return 0; }

std::string drivers::cuda::explain_launch_error(int error, std::string_view /*label*/) {
  return "CUDA reports error " + std::to_string(error);
}

}  // namespace yoke
