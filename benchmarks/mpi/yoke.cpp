// Yoke on two CPU workers for each rank.
#include <vector>
#include <yoke/mpi.hpp>

#include "benchmarks/mpi/patterns.hpp"

namespace bench {
namespace {

class YokeOnRanks {
 public:
  explicit YokeOnRanks(Cells& cells) {
    const World world;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      handles_.push_back(rt_.manage(world.owner(i), Out{&cells[i]}));
    }
  }

  void task(std::size_t out, std::size_t a, std::size_t b) {
    rt_.submit(update_, handles_[out], handles_[a], handles_[b]);
  }
  void wait() { rt_.wait(); }

 private:
  using Out = yoke::Scalar<Cell>;
  using In = yoke::Scalar<const Cell>;

  yoke::mpi::Runtime rt_{{.cpus = 2, .gpus = 0}};
  std::vector<yoke::mpi::Data<Out>> handles_;
  yoke::Codelet<Out, In, In> update_ = yoke::Codelet<Out, In, In>("update").cpu(
      [](Out out, In a, In b) { update(out.data(), a.data(), b.data()); });
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_on_ranks<bench::YokeOnRanks>(argc, argv); }
