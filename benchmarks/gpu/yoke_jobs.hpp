#pragma once

#include "benchmarks/common/program.hpp"
#include "benchmarks/gpu/host_buffer.hpp"

namespace bench {

Job yoke_chain_job();
Job impure_chain_job();
Job chain_trace_job();
Job gpu_idle_job();
Job scale_job(const char* name, Memory memory);
Job layered_job();
Job launch_job();

}  // namespace bench
