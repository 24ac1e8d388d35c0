// From a device's few measurements to the times of each of its operations.
#include "runtime/measure/trace/stream_times.hpp"

#include <gmock/gmock.h>

#include <random>
#include <tuple>
#include <utility>
#include <vector>

namespace yoke::trace {
namespace {

using Spans = std::vector<std::pair<Stamp, Stamp>>;

constexpr Stamp kMicrosecond = 1;
constexpr Stamp kPredicted = 6;

Spans place_all(StreamTimes& times, const StreamTimes::Sighting& sighting, const Spans& calls,
                Stamp now = 1000000) {
  Spans spans;
  EXPECT_TRUE(times.needs_sighting());
  times.take(sighting, now);
  for (const auto& [start, end] : calls) {
    EXPECT_FALSE(times.needs_sighting());
    const StreamTimes::Span span = times.place({start, end}, kPredicted);
    EXPECT_TRUE(span.interpolated || calls.size() == 1);
    spans.emplace_back(span.start, span.end);
  }
  return spans;
}

TEST(StreamTimes, AnOperationStartsWithItsCallOrAfterTheOneBeforeOrWhenItWasSeenTo) {
  StreamTimes times(kMicrosecond);
  EXPECT_EQ(place_all(times, {.end = 100}, {{10, 14}}), (Spans{{10, 100}}));
  EXPECT_EQ(place_all(times, {.end = 250}, {{20, 24}}), (Spans{{100, 250}}));
  EXPECT_EQ(place_all(times, {.start = 400, .end = 450}, {{30, 34}}), (Spans{{400, 450}}));
}

TEST(StreamTimes, KernelsThatQueuedShareTheTimeAlike) {
  StreamTimes times(kMicrosecond);
  place_all(times, {.end = 1000}, {{0, 4}});
  EXPECT_EQ(place_all(times, {.operations = 3, .end = 1030, .lag = 1030 - 22},
                      {{10, 14}, {14, 18}, {18, 22}}),
            (Spans{{1000, 1010}, {1010, 1020}, {1020, 1030}}));
}

TEST(StreamTimes, KernelsThatDidNotQueueStayBesideTheirCallsHoweverLateTheHostAsked) {
  StreamTimes times(kMicrosecond);
  EXPECT_EQ(place_all(times, {.operations = 3, .end = 9003, .lag = 3},
                      {{10, 14}, {500, 504}, {520, 524}}),
            (Spans{{10, 16}, {500, 506}, {520, 527}}));
}

TEST(StreamTimes, KernelsThatQueuedAndWereAskedAboutLateGetTheirPredictedTimes) {
  StreamTimes times(kMicrosecond);
  place_all(times, {.end = 300}, {{0, 4}});
  EXPECT_EQ(
      place_all(times, {.operations = 3, .end = 1003, .lag = 3}, {{10, 14}, {14, 18}, {18, 22}}),
      (Spans{{300, 306}, {306, 312}, {312, 318}}));
}

TEST(StreamTimes, ALoneKernelCountsAsMeasuredOnlyIfTheHostAskedInTime) {
  const auto place = [](std::optional<Stamp> start, Stamp asked, Stamp end) {
    StreamTimes times(kMicrosecond);
    times.take({1, start, end, end - asked}, end);
    const StreamTimes::Span span = times.place({10, 14}, kPredicted);
    return std::tuple(span.start, span.end, span.interpolated);
  };
  EXPECT_EQ(place({}, 16, 24), std::tuple(10, 24, false));
  EXPECT_EQ(place({}, 16, 900), std::tuple(10, 900, false));
  EXPECT_EQ(place(100, 95, 112), std::tuple(100, 112, false));
  EXPECT_EQ(place({}, 1000, 1004), std::tuple(10, 18, true));
  EXPECT_EQ(place({}, 1000, 1025), std::tuple(10, 1025, true));
}

TEST(StreamTimes, KeepsTheOrderThatTheHostSawWhateverTheDeviceSays) {
  std::mt19937 random(1);
  const auto below = [&](Stamp limit) { return static_cast<Stamp>(random()) % limit; };
  StreamTimes times(kMicrosecond);
  Stamp now = 0;
  Stamp previous_end = 0;
  for (int round = 0; round < 2000; ++round) {
    Spans calls(1 + below(5));
    for (auto& [start, end] : calls) {
      start = now + below(30);
      now = end = start + below(30);
    }
    StreamTimes::Sighting sighting{.operations = calls.size(), .end = now + below(200) - 100};
    if (below(2) == 0) sighting.start = now + below(400) - 300;
    if (calls.size() > 1 || below(2) == 0) sighting.lag = below(100) - 10;
    now += below(100);
    const Spans spans = place_all(times, sighting, calls, now);
    for (std::size_t i = 0; i < spans.size(); ++i) {
      ASSERT_GE(spans[i].first, std::max(previous_end, calls[i].first));
      ASSERT_GE(spans[i].second, spans[i].first);
      previous_end = spans[i].second;
    }
    ASSERT_LE(previous_end, now);
  }
}

}  // namespace
}  // namespace yoke::trace
