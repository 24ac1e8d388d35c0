// Tasks write local variables in each way that they can reach one. Exits with 0 if all are seen.
#include <array>
#include <exception>
#include <iostream>
#include <yoke/yoke.hpp>

namespace {

constexpr int kWritten = 7;

int through_a_scalar(yoke::Runtime& rt) {
  int value = 0;
  {
    const auto data = rt.manage(yoke::Scalar{&value});
    rt.submit([](yoke::Scalar<int> out) { *out = kWritten; }, data);
  }
  return value;
}

int through_a_range(yoke::Runtime& rt) {
  std::array<int, 2> values{};
  {
    const auto data = rt.manage(values);
    rt.submit([](yoke::Vector<int> out) { out[1] = kWritten; }, data);
  }
  return values[1];
}

int through_an_argument(yoke::Runtime& rt) {
  int value = 0;
  rt.submit([](int* out) { *out = kWritten; }, &value);
  rt.wait();
  return value;
}

int through_a_capture(yoke::Runtime& rt) {
  int value = 0;
  rt.submit(yoke::Codelet<>("").cpu([&value] { value = kWritten; }));
  rt.wait();
  return value;
}

}  // namespace

int main() try {
  yoke::Runtime rt({.gpus = 0});
  int status = 0;
  for (const auto way :
       {through_a_scalar, through_a_range, through_an_argument, through_a_capture}) {
    const int value = way(rt);
    std::cout << value << '\n';
    if (value != kWritten) status = 1;
  }
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
