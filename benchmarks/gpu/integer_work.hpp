// Integer arithmetic that CPU bodies and kernels share, so that they agree bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define BENCH_HOST_DEVICE __host__ __device__
#else
#define BENCH_HOST_DEVICE
#endif

namespace bench {

/// Each step depends on the last, and takes a branch that cannot be predicted.
BENCH_HOST_DEVICE inline std::uint64_t walk(std::uint64_t x, std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) {
    x = x * 6364136223846793005U + 1442695040888963407U;
    switch (x >> 62U) {
      case 0:
        x ^= x >> 29U;
        break;
      case 1:
        x += x << 7U;
        break;
      case 2:
        x = (x << 13U) | (x >> 51U);
        break;
      default:
        x = ~x + step;
    }
  }
  return x;
}

/// How a task of a layered graph makes its vector from three others.
struct Blend {
  std::size_t serial_steps;  ///< Of one walk, which every element depends on.
  std::size_t rounds;        ///< Of hashing, for each element.
};

struct BlendInputs {
  const std::uint32_t* a;
  const std::uint32_t* b;
  const std::uint32_t* c;
};

BENCH_HOST_DEVICE inline std::uint32_t blend_key(Blend blend, BlendInputs in) {
  return static_cast<std::uint32_t>(walk(in.a[0], blend.serial_steps) >> 32U);
}

BENCH_HOST_DEVICE inline std::uint32_t blend_element(Blend blend, BlendInputs in, std::uint32_t key,
                                                     std::size_t i) {
  std::uint32_t x = key + in.a[i] + 2 * in.b[i] + 4 * in.c[i];
  for (std::size_t round = 0; round < blend.rounds; ++round) x = (x ^ (x >> 15U)) * 0x2C1B3C6DU;
  return x;
}

}  // namespace bench
