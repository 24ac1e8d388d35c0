// Yoke on two CPU workers for each rank.
#include <algorithm>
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
  void wait() { rt_.wait(yoke::in_place); }

 private:
  using Out = yoke::Scalar<Cell>;
  using In = yoke::Scalar<const Cell>;

  yoke::mpi::Runtime rt_{{.cpus = 2, .gpus = 0}};
  std::vector<yoke::mpi::Data<Out>> handles_;
  yoke::Codelet<Out, In, In> update_ = yoke::Codelet<Out, In, In>("update").cpu(
      [](Out out, In a, In b) { update(out.data(), a.data(), b.data()); });
};

/// Reports the GB/s at which the last rank gathers rank 0's tiles, into memory that is new to it.
void gather_tiles(const Values& values) {
  const std::size_t bytes = values[0] << 20U;
  const int last = several_ranks().ranks - 1;
  yoke::mpi::Runtime rt({.cpus = 1, .gpus = 0});
  std::vector<yoke::mpi::Data<yoke::Vector<char>>> tiles;
  for (std::size_t i = 0; i < values[1]; ++i) {
    tiles.push_back(rt.create<yoke::Vector<char>>(0, bytes));
    if (const auto tile = tiles.back().modify()) std::ranges::fill(*tile, static_cast<char>(i + 1));
  }
  report_runs("gb_per_s", values[2], [&] {
    rt.release_copies(tiles);
    rt.wait(yoke::in_place);
    const Stopwatch watch;
    rt.gather(last, tiles);
    rt.wait(yoke::in_place);
    return static_cast<double>(bytes * tiles.size()) / 1e9 / watch.seconds();
  });
  for (std::size_t i = 0; i < tiles.size() && rt.rank() == last; ++i) {
    const auto is_right = [&](char c) { return c == static_cast<char>(i + 1); };
    check_result(std::ranges::all_of(tiles[i].read(), is_right), "a tile");
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_on_ranks<bench::YokeOnRanks>(
      argc, argv, {{"gather", {{"MIB", 32}, {"TILES", 32}, {"REPEATS", 5}}, bench::gather_tiles}});
}
