// What the tests share. Every rank runs each of them, on any number of ranks.
#pragma once

#include <cstdint>
#include <vector>
#include <yoke/mpi.hpp>

#include "tests/support/helpers.hpp"

namespace test {

using Ranks = yoke::mpi::Runtime;
using Number = yoke::Scalar<int>;
using ConstNumber = yoke::Scalar<const int>;

inline const yoke::Config kTwoCpus{.cpus = 2, .gpus = 0};

inline const auto kSet = yoke::Codelet<Number, int>("set").cpu([](Number n, int to) { *n = to; });
inline const auto kAdd =
    yoke::Codelet<Number, ConstNumber>("add").cpu([](Number to, ConstNumber n) { *to += *n; });

inline std::uint64_t sum_over_ranks(std::uint64_t own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

class OnRanks : public testing::Test {
 protected:
  yoke::mpi::Data<Number> number(int owner, int value) {
    auto data = rt.create<Number>(owner);
    rt.submit(kSet, yoke::overwrite(data), value);
    return data;
  }
  int everywhere(const yoke::mpi::Data<Number>& data) {
    rt.broadcast(data);
    return **data.read();
  }
  std::uint64_t transfers() {
    rt.wait();
    return sum_over_ranks(rt.traffic().transfers_sent);
  }

  Ranks rt{kTwoCpus};
  const int last = rt.ranks() - 1;
};

class OnSeveralRanks : public OnRanks {
 protected:
  void SetUp() override {
    if (last == 0) GTEST_SKIP() << "needs two ranks";
  }
};

}  // namespace test
