// The cost of a task in a chain of dependent one-thread kernels, with and without a trace, beside
// that of a bare launch. Usage: gpu_chain [LINKS [KERNEL_US]].
#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>
#include <yoke/yoke.hpp>

namespace {

struct Chain {
  int links;
  long long cycles;  ///< For which each kernel idles.
};

__global__ void increment(int* counter, long long cycles) {
  if (cycles > 0) {
    const long long end = clock64() + cycles;
    while (clock64() < end) {
    }
  }
  ++*counter;
}

/// `run` returns its count, which any CUDA error leaves wrong. The first run warms up.
template <class Run>
double us_for_each_link(const Chain& chain, Run run) {
  run();
  const auto start = std::chrono::steady_clock::now();
  if (run() != chain.links) throw std::runtime_error("a chain gave a wrong count");
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::micro>(elapsed).count() / chain.links;
}

double time_tasks(const Chain& chain, const std::string& trace) {
  const auto link = yoke::Codelet<yoke::Scalar<int>>("gpu_chain " + std::to_string(chain.cycles))
                        .cuda([chain](yoke::Gpu& gpu, yoke::Scalar<int> counter) {
                          increment<<<1, 1, 0, gpu.stream()>>>(counter.data(), chain.cycles);
                        });
  yoke::Runtime rt({.trace = trace});
  return us_for_each_link(chain, [&] {
    int count = 0;
    const auto counter = rt.manage(yoke::Scalar{&count});
    for (int i = 0; i < chain.links; ++i) rt.submit(link, counter);
    return **counter.read();
  });
}

double time_launches(const Chain& chain) {
  int* counter = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&counter, sizeof(int));
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  const double us = us_for_each_link(chain, [&] {
    int count = 0;
    cudaMemsetAsync(counter, 0, sizeof(int), stream);
    for (int i = 0; i < chain.links; ++i) increment<<<1, 1, 0, stream>>>(counter, chain.cycles);
    cudaMemcpyAsync(&count, counter, sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    return count;
  });
  cudaStreamDestroy(stream);
  cudaFree(counter);
  return us;
}

Chain chain_of(int links, int kernel_us) {
  if (links < 1 || kernel_us < 0) throw std::out_of_range("usage: gpu_chain [LINKS [KERNEL_US]]");
  int kilohertz = 0;
  cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0);
  return {links, 1LL * kernel_us * kilohertz / 1000};
}

void report(const char* name, std::vector<double> us) {
  std::ranges::sort(us);
  std::cout << std::fixed << std::setprecision(2) << name << ": " << us[us.size() / 2]
            << " us a kernel (quartiles " << us[us.size() / 4] << " and " << us[us.size() * 3 / 4]
            << ")\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const Chain chain =
      chain_of(argc > 1 ? std::stoi(argv[1]) : 20000, argc > 2 ? std::stoi(argv[2]) : 0);
  // Where threads happen to run changes a launch's cost by more than a trace does.
  const int repeats = chain.cycles > 0 ? 21 : std::clamp(800000 / chain.links, 5, 400);
  std::vector<double> bare(repeats);
  std::vector<double> tasks(repeats);
  std::vector<double> added(repeats);
  for (int i = 0; i < repeats; ++i) {
    tasks[i] = time_tasks(chain, "");
    added[i] = time_tasks(chain, "/dev/null") - tasks[i];
    bare[i] = time_launches(chain);
  }
  report("bare launches", bare);
  report("yoke", tasks);
  report("a trace adds", added);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
