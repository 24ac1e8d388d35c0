// Yoke on the workloads that call BLAS.
#include "benchmarks/dense/cpu_tiles.hpp"
#include "benchmarks/dense/yoke_jobs.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  cpu_tiles::use_one_thread();
  return run_program(
      argc, argv,
      {cholesky_job("cholesky", Memory::pinned), cholesky_job("cholesky-plain", Memory::plain),
       cholesky_job("cholesky-impure", Memory::pinned, false), gemm_job(), lu_job(), mix_job(),
       mix_bound_job(), prediction_job(), first_start_job()});
}
