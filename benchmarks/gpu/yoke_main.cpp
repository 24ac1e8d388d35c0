// Yoke on the GPU workloads that need no BLAS.
#include "benchmarks/gpu/yoke_jobs.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {yoke_chain_job(), impure_chain_job(), chain_trace_job(), gpu_idle_job(),
                      scale_job("scale", Memory::pinned), scale_job("scale-plain", Memory::plain),
                      layered_job(), launch_job()});
}
