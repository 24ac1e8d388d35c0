// What a runtime costs while it has nothing to do.
//
// Beyond what patterns.hpp asks, a Peer built from nothing has its default number of threads, and
// `peer.run_task(f)` waits for a task that calls the std::function.
#pragma once

#include <chrono>
#include <thread>

#include "benchmarks/common/timing.hpp"

namespace bench {

template <class Peer>
void run_one_task(Peer& peer, std::chrono::milliseconds sleep) {
  bool ran = false;
  peer.run_task([&] {
    std::this_thread::sleep_for(sleep);
    ran = true;
  });
  check_result(ran, "the task did not run");
}

template <class Peer>
Job start_job() {
  return {"start", {}, [](const Values&) {
            const Stopwatch watch;
            {
              Peer peer;
              run_one_task(peer, {});
            }
            report("ms", {1e3 * watch.seconds()});
          }};
}

template <class Peer>
Job idle_job() {
  return {"idle", {{"MS", 500}}, [](const Values& values) {
            const std::chrono::milliseconds pause(values[0]);
            Peer peer;
            run_one_task(peer, {});
            report("idle_percent",
                   {percent_of_a_core([&] { std::this_thread::sleep_for(pause); })});
            report("sleeping_percent", {percent_of_a_core([&] { run_one_task(peer, pause); })});
          }};
}

}  // namespace bench
