// What a program sees of Yoke's threads, in cases that need a process of their own.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <yoke/yoke.hpp>

extern "C" int omp_get_max_threads();

namespace {

std::string own_cpus() {
  cpu_set_t mask{};
  ::sched_getaffinity(0, sizeof mask, &mask);
  std::string list;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) list.append(" ").append(std::to_string(cpu));
  }
  return list;
}

void print_cores() {
  const std::string before = own_cpus();
  std::atomic<int> workers = 0;
  yoke::Runtime rt({.gpus = 0, .on_worker_start = [&](const auto&...) { ++workers; }});
  rt.submit([&](int) { std::cout << workers << " workers on" << own_cpus() << '\n'; }, 0).wait();
  if (own_cpus() != before) std::cout << "the main thread's mask has changed\n";
}

void use_a_large_stack() {
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  const auto body = [](int) {
    std::array<volatile char, std::size_t{4} << 20U> locals{};
    for (std::size_t i = locals.size(); i > 0; i -= 1024) locals.at(i - 1) = 1;
  };
  rt.submit(body, 0).wait();
}

/// The signal is blocked only once the runtime has started, as it is with a global runtime.
void wait_for_a_signal() {
  const yoke::Runtime rt({.cpus = 2, .sim_gpus = 1});
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  ::kill(::getpid(), SIGTERM);
  int got = 0;
  if (sigwait(&wanted, &got) == 0 && got == SIGTERM) std::cout << "got SIGTERM\n";
}

void terminate_a_child() {
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  const auto body = [](int) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::execlp("sleep", "sleep", "5", nullptr);
      std::_Exit(1);
    }
    ::kill(child, SIGTERM);
    int status = 0;
    ::waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) std::cout << "the child ended\n";
  };
  rt.submit(body, 0).wait();
}

}  // namespace

int main(int count, char** words) {
  // The call keeps the library linked.
  if (count < 2 || omp_get_max_threads() < 1) return 2;
  if (count > 2) {
    cpu_set_t mask{};
    CPU_SET(std::stoi(words[2]), &mask);
    ::sched_setaffinity(0, sizeof mask, &mask);
  }
  const std::string what = words[1];
  if (what == "cores") print_cores();
  if (what == "stack") use_a_large_stack();
  if (what == "sigwait") wait_for_a_signal();
  if (what == "child") terminate_a_child();
}
