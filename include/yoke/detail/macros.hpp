#pragma once

#if __cplusplus < 202002L
#error "Yoke needs C++20: compile with -std=c++20, for nvcc too"
#endif

#define YOKE_DETAIL_EXPORT __attribute__((visibility("default")))

#ifdef __CUDACC__
#define YOKE_DETAIL_HOST_DEVICE __host__ __device__
#else
#define YOKE_DETAIL_HOST_DEVICE
#endif
