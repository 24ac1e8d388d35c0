// Uses the GPU, if there is one, with neither nvcc nor a CUDA header.
#include <iostream>
#include <vector>
#include <yoke/cuda.hpp>
#include <yoke/yoke.hpp>

int main() try {
  const yoke::SourceKernel kernel("scale<float>", R"(
    #include <yoke/views.hpp>
    template <class T>
    __global__ void scale(yoke::Vector<T> v, T a) {
      const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
      if (i < v.size()) v[i] *= a;
    })");
  const auto scale = yoke::Codelet<yoke::Vector<float>, float>("scale")
                         .cpu([](yoke::Vector<float> v, float a) {
                           for (float& e : v) e *= a;
                         })
                         .cuda([=](yoke::Gpu& gpu, yoke::Vector<float> v, float a) {
                           yoke::launch(gpu, kernel, v.size(), v, a);
                         });
  std::vector<float> x(2048, 1.0F);
  yoke::Runtime rt;
  const auto v = rt.manage(x);
  rt.submit({.on = rt.gpus() > 0 ? yoke::On::gpu : yoke::On::cpu}, scale, v, 3.0F);
  return (*v.read())[2047] == 3 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
