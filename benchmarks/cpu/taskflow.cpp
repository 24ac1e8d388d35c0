// Taskflow's dependent asynchronous tasks. It infers nothing, so each task names the last writer of
// each cell that it reads; in the stencil those imply the other dependencies.
#include <taskflow/taskflow.hpp>
#include <vector>

#include "benchmarks/cpu/patterns.hpp"

namespace bench {
namespace {

class Taskflow {
 public:
  explicit Taskflow(std::size_t threads) : executor_(threads) {}

  class Graph {
   public:
    Graph(Taskflow& peer, Cells& cells)
        : executor_(peer.executor_), cells_(cells.data()), writers_(cells.size()) {
      // A dependency may not be an empty handle.
      for (tf::AsyncTask& writer : writers_) writer = executor_.silent_dependent_async([] {});
      executor_.wait_for_all();
    }

    void task(std::size_t out) {
      writers_[out] =
          executor_.silent_dependent_async([cell = cells_ + out] { update(cell); }, writers_[out]);
    }
    void task(std::size_t out, std::size_t a, std::size_t b, std::size_t c) {
      writers_[out] = executor_.silent_dependent_async(
          [=, cells = cells_] { update(cells + out, cells + a, cells + b, cells + c); },
          writers_[a], writers_[b], writers_[c]);
    }
    void run(auto submit) {
      submit();
      executor_.wait_for_all();
    }

   private:
    tf::Executor& executor_;
    Cell* cells_;
    std::vector<tf::AsyncTask> writers_;
  };

 private:
  tf::Executor executor_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::pattern_jobs<bench::Taskflow>());
}
