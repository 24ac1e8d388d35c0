// Handles that a call cannot use.
#include <span>
#include <utility>
#include <vector>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::ErrorCode;

/// Each way to give a handle to a codelet that reads it must fail, and name the codelet.
void expect_every_reader_refused(yoke::Runtime& rt, const yoke::Data<Words>& bad, ErrorCode code,
                                 const char* text) {
  const auto many = yoke::Codelet<std::span<const ConstWords>>("many").cpu([](auto) {});
  const auto good = rt.create<Words>(2);
  rt.submit(fill(), yoke::overwrite(good), 1U);
  yoke::TaskGroup group(rt);
  const auto refused = Fails(code, text, "operand 1", "\"add\"");
  EXPECT_THAT([&] { rt.submit(add(), bad, 1U); }, refused);
  EXPECT_THAT([&] { rt.submit(add(), yoke::commute(bad), 1U); }, refused);
  EXPECT_THAT([&] { rt.submit(add(), yoke::reduce(bad, yoke::sum), 1U); }, refused);
  EXPECT_THAT([&] { group.submit(add(), bad, 1U); }, refused);
  EXPECT_THAT([&] { rt.submit(many, std::vector{good, bad}); },
              Fails(code, text, "operand 2", "\"many\""));
  rt.submit(add(), good, 1U);
  rt.wait();
  EXPECT_THAT(contents(good), testing::Each(2));
}

TEST(BadHandle, OfUnwrittenOrDiscardedData) {
  std::vector<Word> words(4, 0);
  yoke::Runtime rt({.cpus = 1, .sim_gpus = 1});
  const auto discarded = rt.manage(words);
  discarded.split(2)[1].discard();
  for (const auto& bad : {rt.create<Words>(2), discarded, discarded.split(4)[2]}) {
    expect_every_reader_refused(rt, bad, ErrorCode::data_unwritten, "discarded");
    EXPECT_THAT([&] { return bad.read(); }, Fails(ErrorCode::data_unwritten, "discarded"));
  }
}

TEST(BadHandle, OfAnotherRuntimeDeadOrAlive) {
  std::vector<Word> words(4, 0);
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  yoke::Runtime other({.cpus = 1, .gpus = 0});
  const auto foreign = other.manage(words);
  const auto orphan = yoke::Runtime({.cpus = 1, .gpus = 0}).create<Words>(2);
  for (const auto& bad : {foreign, foreign.split(2)[1], orphan}) {
    expect_every_reader_refused(rt, bad, ErrorCode::invalid_argument, "another runtime");
    EXPECT_THAT([&] { return rt.predict(add(), bad, 1U); },
                Fails(ErrorCode::invalid_argument, "another runtime"));
  }
}

// NOLINTBEGIN(bugprone-use-after-move)
TEST(BadHandle, ThatHasBeenMovedFrom) {
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  auto data = rt.create<Words>(4);
  auto parts = data.split(2);
  auto codelet = fill();
  const auto kept = std::tuple(std::move(data), std::move(parts), std::move(codelet));
  expect_every_reader_refused(rt, data, ErrorCode::invalid_argument, "empty");
  const auto empty = Fails(ErrorCode::invalid_argument, "empty");
  EXPECT_THAT([&] { return data.modify(); }, empty);
  EXPECT_THAT([&] { data.discard(); }, empty);
  EXPECT_THAT([&] { return data.split(2); }, empty);
  EXPECT_THAT([&] { return data.tiles(2); }, empty);
  EXPECT_THAT([&] { return rt.predict(add(), data, 1U); }, empty);
  EXPECT_THAT([&] { return parts[0]; }, Fails(ErrorCode::invalid_argument, "no part 0"));
  EXPECT_THAT([&] { rt.submit(codelet, yoke::overwrite(std::get<0>(kept)), 1U); },
              Fails(ErrorCode::invalid_argument, "moved from"));
}
// NOLINTEND(bugprone-use-after-move)

}  // namespace
}  // namespace test
