// Scales the floats 1..N on whichever device Yoke thinks best.
#include "vector_scal.hpp"

#include <iostream>
#include <vector>

#include "example.hpp"

int main(int argc, char** argv) {
  return run_example(argc, argv, {{"N", kVectorScalSize}}, [](const Sizes& sizes) {
    constexpr float kFactor = 3.14F;
    std::vector<float> x(sizes[0]);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i + 1);
    std::cout << "before: first " << x.front() << ", last " << x.back() << '\n';

    Placement placement;
    yoke::Runtime rt;
    const auto v = rt.manage(x);
    rt.submit(vector_scal_codelet(placement), v, kFactor);  // Does not wait.
    const auto result = v.read();  // Waits for the task, and brings the vector to the host.
    std::cout << "after:  first " << x.front() << ", last " << x.back() << '\n' << placement;

    std::size_t wrong = 0;
    std::size_t i = 0;
    for (const float element : result)
      wrong += element == static_cast<float>(++i) * kFactor ? 0 : 1;
    return wrong == 0;
  });
}
