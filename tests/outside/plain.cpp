#include <iostream>
#include <vector>
#include <yoke/yoke.hpp>

int main() try {
  const auto twice = yoke::Codelet<yoke::Vector<int>>("twice")
                         .cpu([](yoke::Vector<int> v) {
                           for (int& element : v) element *= 2;
                         })
                         .cuda([](yoke::Gpu&, yoke::Vector<int>) {});
  std::vector<int, yoke::PinnedAllocator<int>> x{1, 2, 3};
  yoke::Runtime rt({.cpus = 2, .gpus = 0});
  const auto v = rt.manage(x);
  rt.submit(twice, v);
  rt.submit({.priority = 1}, [](yoke::Vector<int> w, int n) { w[2] += n; }, v, 1).wait();
  return (*v.read())[2] == 7 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
