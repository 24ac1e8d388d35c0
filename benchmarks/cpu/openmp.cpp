// The compiler's OpenMP, with `depend` clauses.
#include "benchmarks/cpu/patterns.hpp"

namespace bench {
namespace {

class OpenMp {
 public:
  explicit OpenMp(std::size_t threads) : threads_(static_cast<int>(threads)) {}

  class Graph {
   public:
    Graph(const OpenMp& peer, Cells& cells) : threads_(peer.threads_), cells_(cells.data()) {}

    void task(std::size_t out) {
      Cell* const written = cells_ + out;
#pragma omp task depend(inout : *written)
      update(written);
    }
    void task(std::size_t out, std::size_t a, std::size_t b, std::size_t c) {
      Cell* const written = cells_ + out;
      const Cell* const first = cells_ + a;
      const Cell* const second = cells_ + b;
      const Cell* const third = cells_ + c;
#pragma omp task depend(inout : *written) depend(in : *first, *second, *third)
      update(written, first, second, third);
    }
    void run(auto submit) const {
#pragma omp parallel num_threads(threads_)
#pragma omp single
      submit();
    }

   private:
    int threads_;
    Cell* cells_;
  };

 private:
  int threads_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::pattern_jobs<bench::OpenMp>());
}
