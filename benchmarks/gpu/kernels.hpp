// Each of these enqueues one kernel, and throws if CUDA refuses it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "benchmarks/gpu/integer_work.hpp"

struct CUstream_st;

namespace bench::on_gpu {

/// One thread idles for `cycles`, and then adds one.
void increment(CUstream_st* stream, int* counter, long long cycles);
void scale(CUstream_st* stream, float* values, std::size_t size, float factor);
/// Sets `ends[i]` to the end of the walk from `seed + i`. Requires `size <= 1024`.
void walks(CUstream_st* stream, std::uint64_t seed, std::size_t steps, std::uint64_t* ends,
           std::size_t size);
void blend(CUstream_st* stream, Blend blend, BlendInputs in, std::uint32_t* out, std::size_t size);

/// The first GPU's cycles in that time, at its top speed.
long long cycles_in(std::size_t microseconds);

}  // namespace bench::on_gpu
