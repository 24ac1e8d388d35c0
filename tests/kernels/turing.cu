// It includes so little in order to build quickly: launched.hpp declares it.
#include <yoke/views.hpp>

namespace test {
namespace {

__global__ void turing(yoke::Vector<unsigned> counts) { counts[0] = blockDim.x; }

}  // namespace

void (*turing_kernel())(yoke::Vector<unsigned>) {  // NOLINT(misc-use-internal-linkage)
  return turing;
}

}  // namespace test
