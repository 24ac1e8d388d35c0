#include <gmock/gmock.h>

#include "perfmodels/bus_model.hpp"
#include "perfmodels/codelet_model.hpp"

namespace yoke::perf {
namespace {

using testing::ElementsAre;

TEST(Series, KeepsColdTimingsOnlyUntilThereIsAWarmOne) {
  Series series;
  series.add(9000, true);
  series.add(7000, true);
  EXPECT_THAT(series.recent, ElementsAre(9000, 7000));
  series.add(10, false);
  series.add(8000, true);
  EXPECT_THAT(series.recent, ElementsAre(10));
  EXPECT_EQ(series.samples, 4);
}

TEST(Series, ShrugsOffAnOutlierAndFollowsDrift) {
  Series series;
  for (const double us : {10, 11, 5000, 9, 10}) series.add(us, false);
  EXPECT_EQ(series.median(), 10);
  EXPECT_FALSE(series.settled());
  for (std::size_t i = 0; i < Series::kWindow; ++i) series.add(40, false);
  EXPECT_EQ(series.mean(), 40);
  EXPECT_TRUE(series.settled());
}

TEST(ShapeModel, CalibrationAlternatesAndFavoursTheSideWithFewerTimingsKept) {
  using Side = ShapeModel::Side;
  ShapeModel model(std::vector<unsigned>{1, 1});
  model.variants(1)[0].seed({100, {5, 5, 5}, false});
  std::string order;
  while (const auto side = model.claim_calibration_try()) order += *side == Side::cpu ? 'c' : 'g';
  EXPECT_EQ(order, "cccgcgcgcgcgcggg");
}

TEST(LinkModel, LearnsLatencyFromSmallCopiesAndBandwidthFromLargeOnes) {
  LinkModel link(true);
  link.record(64, 4, false);
  link.record(10000000, 204, false);
  EXPECT_DOUBLE_EQ(link.predict_us(50000000), 1004);
}

}  // namespace
}  // namespace yoke::perf
