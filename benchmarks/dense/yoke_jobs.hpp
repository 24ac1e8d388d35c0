#pragma once

#include "benchmarks/common/program.hpp"
#include "benchmarks/gpu/host_buffer.hpp"

namespace bench {

Job cholesky_job(const char* name, Memory memory, bool pure = true);
Job gemm_job();
Job lu_job();
Job mix_job();
Job mix_bound_job();
Job prediction_job();
Job first_start_job();

}  // namespace bench
