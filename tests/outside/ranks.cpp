#include <iostream>
#include <yoke/mpi.hpp>

int main() try {
  yoke::mpi::Runtime rt({.cpus = 1, .gpus = 0});
  int count = 0;
  const auto total = rt.manage(0, yoke::Scalar<int>{&count});
  for (int rank = 0; rank < rt.ranks(); ++rank) {
    rt.submit({.rank = rank}, [](yoke::Scalar<int> n) { ++*n; }, total);
  }
  rt.broadcast(total);
  return **total.read() == rt.ranks() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
