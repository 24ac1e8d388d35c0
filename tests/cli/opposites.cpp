// Runs two chains of tasks whose codelets have opposite speed ratios, and prints where each task
// ran: a line for each codelet, with a `c` for a CPU and a `g` for a GPU.
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <yoke/yoke.hpp>

#include "tests/support/kernels.hpp"

namespace {

using Counter = yoke::Scalar<test::Word>;

constexpr unsigned kFastUs = 200;
constexpr unsigned kSlowUs = 100000;

auto codelet_that_prefers(const char* name, yoke::On better, std::string& log) {
  const auto note_and_price = [better, &log] {
    const yoke::On here = yoke::this_worker()->kind;
    log += here == yoke::On::cpu ? 'c' : 'g';
    return here == better ? kFastUs : kSlowUs;
  };
  return yoke::Codelet<Counter>(name)
      .cpu([=](Counter) {
        std::this_thread::sleep_for(std::chrono::microseconds(note_and_price()));
      })
      .cuda([=](yoke::Gpu& gpu, Counter) { test::idle_on_gpu(gpu, note_and_price()); });
}

}  // namespace

int main(int argc, char** argv) try {
  const int tasks = argc > 1 ? std::stoi(argv[1]) : 1;
  std::string cpu_log;
  std::string gpu_log;
  const auto likes_cpu = codelet_that_prefers("likes_cpu", yoke::On::cpu, cpu_log);
  const auto likes_gpu = codelet_that_prefers("likes_gpu", yoke::On::gpu, gpu_log);
  test::Word a = 0;
  test::Word b = 0;
  yoke::Runtime rt({.cpus = 2, .gpus = 1});
  const auto first = rt.manage(Counter{&a});
  const auto second = rt.manage(Counter{&b});
  for (int i = 0; i < tasks; ++i) {
    rt.submit(likes_cpu, first);
    rt.submit(likes_gpu, second);
  }
  rt.wait();
  std::cout << cpu_log << '\n' << gpu_log << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
