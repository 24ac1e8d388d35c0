// How newer samples join older ones.
#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

EntryKey key_of_version(unsigned version, const std::string& signature = "float") {
  return {signature, {{{8}}}, {"cpu", "any"}, 0, version};
}

TEST(Records, ALaterVersionRetiresTheEarlierOnesOfItsSignatureAlone) {
  EntryKey on_gpu = key_of_version(1);
  on_gpu.hardware = {"cuda", "any"};
  EntryKey imported = key_of_version(0, "");
  imported.work.footprint = {1, 32};
  const EntryKey other_type = key_of_version(0, "double");
  Store store(sampling_dir());
  for (const EntryKey& key : {key_of_version(0), imported, other_type, on_gpu, key_of_version(2),
                              key_of_version(1, "")}) {
    store.add({{{"scale", {{key, timed()}}}}, {}});
  }
  EXPECT_THAT(store.load_codelet("scale").entries,
              testing::UnorderedElementsAre(testing::Key(imported), testing::Key(other_type),
                                            testing::Key(key_of_version(1, "")),
                                            testing::Key(key_of_version(2))));
}

TEST(Records, AVersionThatWasLoweredStillLearnsAndRetiresNothing) {
  CodeletRecord record{"scale", {{key_of_version(2), timed()}}};
  record.append({"scale", {{key_of_version(1), timed()}}});
  EXPECT_EQ(record.entries.size(), 2);
}

TEST(Records, AFullOneDropsItsLeastMeasuredOldEntries) {
  CodeletRecord record{"scale", {}};
  for (std::uint64_t i = 1; i <= CodeletRecord::kMostEntries; ++i) {
    record.entries[key_of(i)] = timed(i + 1);
  }
  record.entries[key_of(1)] = {.energy_uj = {100, {1}, false}};
  record.append({"scale", {{key_of(0), timed(1)}}});
  EXPECT_EQ(record.entries.size(), CodeletRecord::kMostEntries);
  EXPECT_TRUE(record.entries.contains(key_of(0)));
  EXPECT_TRUE(record.entries.contains(key_of(1)));
  EXPECT_FALSE(record.entries.contains(key_of(2)));
}

TEST(Records, CountsAddUpWithoutOverflow) {
  CodeletRecord record{"scale", {{key_of(), timed(Series::kMostSamples)}}};
  record.append(CodeletRecord(record));
  EXPECT_EQ(decoded<CodeletRecord>(encode(record)).entries.at(key_of()).time_us,
            (Series{Series::kMostSamples, {2.5, 2.5}, false}));
}

TEST(Records, AStandingIsReplacedOrClearedAndNeedsAnEntryOfItsHardware) {
  const auto with = [](Standing standing) {
    return CodeletRecord{"scale", {}, {{key_of(9), standing}}};
  };
  CodeletRecord record;
  record.append(with({5, 1}));
  EXPECT_THAT(record.standings, IsEmpty());
  record = one_sample();
  for (const Standing& standing : {Standing{9, 2}, Standing{5, 1}}) record.append(with(standing));
  EXPECT_EQ(record.standings, with({5, 1}).standings);
  record.append(with({}));
  EXPECT_THAT(record.standings, IsEmpty());
}

}  // namespace
}  // namespace yoke::perf
