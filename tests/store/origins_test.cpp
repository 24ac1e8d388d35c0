// Merging counts each sample once, whatever ways it has travelled.
#include "perfmodels/store/origins.hpp"

#include <random>
#include <set>

#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

void measure(Series& saved, const Origin& origin, std::uint64_t count) {
  note_origin(saved, origin, count);
  // Equal values, so that they cannot be what tells the samples apart.
  for (std::uint64_t i = 0; i < count; ++i) saved.add(2.5, false);
}

Series saved_in(const fs::path& root) {
  return SamplingDirectory(root).read_codelet("scale").entries.at(key_of()).time_us;
}

TEST(Origins, RandomRunsAndMergesCountWhatSetsWould) {
  struct Directory {
    Series series;
    std::set<int> samples;
  };
  std::mt19937 random(1);
  std::array<Directory, 5> directories;
  std::vector<Directory> exports(1);
  int next_sample = 0;
  for (std::uint64_t step = 1; step <= 600; ++step) {
    const std::size_t place = random() % directories.size();
    Directory& here = directories.at(place);
    if (const auto choice = random() % 20; choice == 0) {
      here = {};
    } else if (choice < 8) {
      const std::uint64_t count = 1 + random() % 20;
      measure(here.series, {step, place}, count);
      for (std::uint64_t i = 0; i < count; ++i) here.samples.insert(next_sample++);
    } else if (choice < 12) {
      exports.push_back(here);
    } else if (const Directory& source = exports[random() % exports.size()];
               // A directory that is reset and then takes its own past back resumes that count.
               std::ranges::none_of(source.series.origins, [&](const auto& counted) {
                 return counted.first.place == place &&
                        !here.series.origins.contains(counted.first);
               })) {
      merge_unseen(here.series, source.series);
      here.samples.insert(source.samples.begin(), source.samples.end());
    }
    ASSERT_EQ(here.series.samples, here.samples.size()) << step;
  }
}

TEST(Origins, AReleasedFileIsKnownLongAfterItsValuesAreGone) {
  const Series released = version_1().read_codelet("axpy").entries.begin()->second.time_us;
  Series ours;
  merge_unseen(ours, released);
  measure(ours, {1, 1}, 1000);
  merge_unseen(ours, released);
  EXPECT_EQ(ours.samples, released.samples + 1000);

  Series grown = released;
  measure(grown, {2, 2}, 50);
  merge_unseen(ours, grown);
  EXPECT_EQ(ours.samples, released.samples + 1050);
}

TEST(Origins, ThoseThatAreForgottenAreNotCountedAgain) {
  std::vector<Series> sources(400);
  for (std::size_t i = 0; i < sources.size(); ++i) measure(sources[i], {1 + i, i}, 3);
  Series ours;
  for (int round = 0; round < 2; ++round) {
    for (const Series& source : sources) merge_unseen(ours, source);
    EXPECT_EQ(ours.samples, 1200);
  }
  EXPECT_LT(ours.origins.size(), sources.size());
}

TEST(Origins, CopiesOfADirectoryEachAddWhatTheyLearn) {
  const fs::path home = sampling_dir() / "home";
  for (int i = 0; i < 3; ++i) save_one_sample(home);
  Series all = saved_in(home);
  EXPECT_EQ(all.origins.size(), 1);
  for (const char* name : {"north", "south"}) {
    fs::copy(home, sampling_dir() / name, fs::copy_options::recursive);
    save_one_sample(sampling_dir() / name);
    for (int i = 0; i < 2; ++i) merge_unseen(all, saved_in(sampling_dir() / name));
  }
  EXPECT_EQ(all.samples, 5);
}

}  // namespace
}  // namespace yoke::perf
