#include "tests/api/random_program.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <thread>

namespace test {
namespace {

std::size_t below(Random& random, std::size_t limit) { return random() % limit; }
bool one_in(Random& random, std::size_t odds) { return below(random, odds) == 0; }

struct Step {
  Mix mix;
  unsigned delay_us = 0;
  bool throws = false;
};

void throw_if_asked(const Step& step) {
  if (step.throws) throw std::runtime_error("planned failure");
}

const yoke::Codelet<Out, In, In, Step>& one_output() {
  static const auto codelet =
      yoke::Codelet<Out, In, In, Step>("one_output")
          .cpu([](Out out, In a, In b, const Step& step) {
            throw_if_asked(step);
            if (yoke::this_worker()->kind == yoke::On::gpu) {
              std::this_thread::sleep_for(std::chrono::microseconds(step.delay_us));
            }
            mix_on_cpu(out, a, b, step.mix);
          })
          .cuda([](yoke::Gpu& gpu, Out out, In a, In b, const Step& step) {
            throw_if_asked(step);
            mix_on_gpu(gpu, out, a, b, step.mix, step.delay_us);
          });
  return codelet;
}

void two_outputs_on_cpu(In a, Step step, Out first, Out second) {
  mix_on_cpu(first, a, second, step.mix);
  mix_on_cpu(second, first, a, step.mix);
}

const yoke::Codelet<In, Step, Out, Out>& two_outputs() {
  static const auto codelet =
      yoke::Codelet<In, Step, Out, Out>("two_outputs")
          .cpu(two_outputs_on_cpu)
          .cuda([](yoke::Gpu& gpu, In a, const Step& step, Out first, Out second) {
            mix_on_gpu(gpu, first, a, second, step.mix, step.delay_us);
            mix_on_gpu(gpu, second, first, a, step.mix, 0);
          });
  return codelet;
}

class Program {
 public:
  Program(yoke::Runtime& rt, SharedCells& shared, std::uint64_t seed)
      : rt_(rt), shared_(shared), random_(seed) {
    constexpr std::size_t kOwnCells = 4;
    for (std::size_t i = 0; i < kOwnCells; ++i) own_.emplace_back(rt, random_);
  }

  void step() {
    const bool uses_shared = one_in(random_, 2);
    std::unique_lock lock(shared_.order, std::defer_lock);
    if (uses_shared) lock.lock();
    Cell& a = pick(uses_shared);
    Cell& b = pick(uses_shared);
    Cell& c = pick(uses_shared);
    const std::size_t kind = below(random_, 100);
    if (a.lost && kind < 70) {
      recover(a, b);
    } else if (kind < 70) {
      submit_one_output(a, b, c);
    } else if (kind < 91) {
      submit_two_outputs(a, b, c);
    } else if (kind < 94) {
      a.read_and_check();
    } else if (kind < 96) {
      a.modify(random_);
    } else if (kind < 98) {
      a.renew(rt_, random_);
    } else {
      submit_under_guard(a, b);
    }
  }

  void finish() {
    for (Cell& cell : own_) cell.drop_and_check();
  }

 private:
  Cell& pick(bool may_share) {
    std::vector<Cell>& cells = may_share && !one_in(random_, 4) ? shared_.cells : own_;
    return cells[below(random_, cells.size())];
  }

  yoke::TaskOptions options() {
    constexpr std::array kPlaces{yoke::On::any, yoke::On::cpu, yoke::On::gpu, yoke::On::gpu};
    return {.priority = one_in(random_, 4) ? static_cast<int>(below(random_, 5)) - 2 : 0,
            .on = kPlaces.at(below(random_, rt_.gpus() > 0 ? 4 : 2))};
  }

  Step random_step() {
    return {{static_cast<Word>(random_()), true}, one_in(random_, 4) ? 200U : 0U, false};
  }

  void recover(Cell& lost, Cell& source) {
    if (source.lost) {
      lost.modify(random_);
      return;
    }
    Step step = random_step();
    step.mix.reads_out = false;
    rt_.submit(options(), one_output(), yoke::overwrite(lost.data), source.data, source.data, step);
    mix_on_cpu(lost.expected(), source.expected(), source.expected(), step.mix);
    lost.lost = false;
  }

  void submit_one_output(Cell& out, Cell& a, Cell& b) {
    Step step = random_step();
    step.mix.reads_out = !one_in(random_, 4);
    step.throws = one_in(random_, 150);
    const yoke::Task task =
        step.mix.reads_out
            ? rt_.submit(options(), one_output(), out.data, a.data, b.data, step)
            : rt_.submit(options(), one_output(), yoke::overwrite(out.data), a.data, b.data, step);

    std::optional<yoke::ErrorCode> expected_error;
    if (a.lost || b.lost || (out.lost && step.mix.reads_out)) {
      expected_error = yoke::ErrorCode::cancelled;
    } else if (step.throws) {
      expected_error = yoke::ErrorCode::task_failed;
      ++shared_.failures;
    }
    mix_on_cpu(out.expected(), a.expected(), b.expected(), step.mix);
    out.lost = expected_error.has_value();
    if (one_in(random_, out.lost ? 4 : 50)) {
      EXPECT_EQ(error_of(task), expected_error);
    }
  }

  void submit_two_outputs(Cell& a, Cell& first, Cell& second) {
    const Step step = random_step();
    rt_.submit(options(), two_outputs(), a.data, step, first.data, second.data);
    two_outputs_on_cpu(a.expected(), step, first.expected(), second.expected());
    first.lost = second.lost = a.lost || first.lost || second.lost;
  }

  /// The task must wait for the guard, so the guard must still see the old contents.
  void submit_under_guard(Cell& out, Cell& source) {
    if (out.lost) return;
    const auto guard = out.data.read();
    const Word before = (*guard)(0, 0, 0);
    submit_two_outputs(source, out, out);
    std::this_thread::yield();
    EXPECT_EQ((*guard)(0, 0, 0), before);
  }

  static std::optional<yoke::ErrorCode> error_of(const yoke::Task& task) {
    try {
      task.wait();
      return std::nullopt;
    } catch (const yoke::Error& error) {
      return error.code();
    }
  }

  yoke::Runtime& rt_;
  SharedCells& shared_;
  Random random_;
  std::vector<Cell> own_;
};

}  // namespace

Cell::Cell(yoke::Runtime& rt, Random& random) { renew(rt, random); }

void Cell::renew(yoke::Runtime& rt, Random& random) {
  if (data) drop_and_check();
  // Large pinned data is written back unasked. Few shapes let the models settle and steer.
  const bool large = one_in(random, 12);
  const std::size_t nx = large ? 2048 : 1 + 6 * below(random, 2);
  const std::size_t ny = large ? 4 : 1 + 2 * below(random, 2);
  const std::size_t nz = large ? 2 : ny;
  const std::size_t ldy = nx + below(random, 2) * 3;
  const std::size_t ldz = ldy * (ny + below(random, 2)) + below(random, 2);
  expected_.resize(ldz * nz);
  std::ranges::generate(expected_, [&] { return static_cast<Word>(random()); });
  pageable_ = expected_;
  Word* memory = pageable_.data();
  if (large || one_in(random, 8)) {
    pinned_.assign(expected_.begin(), expected_.end());
    memory = pinned_.data();
  }
  host_ = {memory, nx, ny, nz, ldy, ldz};
  lost = false;
  created_ = !large && one_in(random, 3);
  if (!created_) {
    data = rt.manage(host_);
    return;
  }
  data = rt.create<Out>(nx, ny, nz);
  const auto value = static_cast<Word>(random());
  rt.submit(fill<Out>(), yoke::overwrite(data), value);
  add_on_cpu(expected(), value, true);
}

bool Cell::matches(In actual) const {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    const std::size_t x = i % host_.ldz() % host_.ldy();
    const std::size_t y = i % host_.ldz() / host_.ldy();
    if (x < host_.nx() && y < host_.ny() && actual(x, y, i / host_.ldz()) != expected_[i])
      return false;
  }
  return true;
}

void Cell::drop_and_check() {
  if (created_ && expected_[0] % 2 == 0) read_and_check();
  data = {};
  if (!created_ && !lost) {
    // This covers the padding too.
    EXPECT_TRUE(std::equal(expected_.begin(), expected_.end(), host_.data()));
  }
}

void Cell::read_and_check() const {
  try {
    const bool right = matches(*data.read());
    EXPECT_FALSE(lost);
    EXPECT_TRUE(right);
  } catch (const yoke::Error& error) {
    EXPECT_TRUE(lost && error.code() == yoke::ErrorCode::data_lost) << error.what();
  }
}

void Cell::modify(Random& random) {
  const auto guard = data.modify();
  EXPECT_TRUE(lost || matches(*guard));
  const auto amount = static_cast<Word>(random());
  add_on_cpu(*guard, amount, lost);
  add_on_cpu(expected(), amount, lost);
  lost = false;
}

SharedCells::SharedCells(yoke::Runtime& rt, std::uint64_t seed, std::size_t count) {
  Random random(seed);
  for (std::size_t i = 0; i < count; ++i) cells.emplace_back(rt, random);
}

void run_random_program(yoke::Runtime& rt, SharedCells& shared, std::uint64_t seed,
                        unsigned steps) {
  Program program(rt, shared, seed);
  for (unsigned i = 0; i < steps; ++i) program.step();
  program.finish();
}

}  // namespace test
