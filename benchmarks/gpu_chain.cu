// The cost of a task in a chain of dependent one-thread kernels, beside that of a bare launch.
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <yoke/yoke.hpp>

namespace {

constexpr int kLinks = 20000;

__global__ void increment(int* counter) { ++*counter; }

int chain_of_tasks(yoke::Runtime& rt) {
  const auto link = yoke::Codelet<yoke::Scalar<int>>("gpu_chain")
                        .cuda([](yoke::Gpu& gpu, yoke::Scalar<int> counter) {
                          increment<<<1, 1, 0, gpu.stream()>>>(counter.data());
                        });
  int count = 0;
  const auto counter = rt.manage(yoke::Scalar{&count});
  for (int i = 0; i < kLinks; ++i) rt.submit(link, counter);
  return **counter.read();
}

/// Any CUDA error leaves the count wrong.
int chain_of_launches(int* counter, cudaStream_t stream) {
  int count = 0;
  cudaMemsetAsync(counter, 0, sizeof(int), stream);
  for (int i = 0; i < kLinks; ++i) increment<<<1, 1, 0, stream>>>(counter);
  cudaMemcpyAsync(&count, counter, sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  return count;
}

template <class Chain>
void report(const char* name, Chain chain) {
  std::array<double, 5> us{};
  for (double& each : us) {
    const auto start = std::chrono::steady_clock::now();
    if (chain() != kLinks) throw std::runtime_error(std::string(name) + " gave a wrong count");
    const auto elapsed = std::chrono::steady_clock::now() - start;
    each = std::chrono::duration<double, std::micro>(elapsed).count() / kLinks;
  }
  std::ranges::sort(us);
  std::cout << name << ": " << us[us.size() / 2] << " us a kernel (from " << us.front() << " to "
            << us.back() << ")\n";
}

}  // namespace

int main() try {
  yoke::Runtime rt;
  report("yoke", [&] { return chain_of_tasks(rt); });

  int* counter = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&counter, sizeof(int));
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  report("bare launches", [&] { return chain_of_launches(counter, stream); });
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
