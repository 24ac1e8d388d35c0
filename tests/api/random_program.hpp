// Random programs that run on a runtime and, step for step, on plain memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <random>
#include <vector>
#include <yoke/yoke.hpp>

#include "tests/support/kernels.hpp"

namespace test {

using Random = std::mt19937_64;

/// A piece of data of a random shape and kind, and what a serial run says that it holds.
class Cell {
 public:
  Cell(yoke::Runtime& rt, Random& random);

  /// Drops the handle, checks what it left behind, and makes a new one.
  void renew(yoke::Runtime& rt, Random& random);
  void drop_and_check();
  void read_and_check() const;
  void modify(Random& random);

  Out expected() {
    return {expected_.data(), host_.nx(), host_.ny(), host_.nz(), host_.ldy(), host_.ldz()};
  }

 private:
  [[nodiscard]] bool matches(In actual) const;

  std::vector<Word> expected_;
  std::vector<Word> pageable_;
  std::vector<Word, yoke::PinnedAllocator<Word>> pinned_;
  Out host_;
  bool created_ = false;

 public:
  yoke::Data<Out> data;  ///< After the memory, so that it is dropped first.
  bool lost = false;
};

/// Data that all of a program's threads use. Steps that touch it take `order`, which gives the
/// serial run its order; steps on a thread's own data race freely.
struct SharedCells {
  SharedCells(yoke::Runtime& rt, std::uint64_t seed, std::size_t count);

  std::mutex order;
  std::vector<Cell> cells;
  std::atomic<unsigned> failures{0};  ///< Tasks that threw.
};

/// Runs `steps` random steps on the shared cells and on a few of its own.
void run_random_program(yoke::Runtime& rt, SharedCells& shared, std::uint64_t seed, unsigned steps);

}  // namespace test
