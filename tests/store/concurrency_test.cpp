// Saves that meet, stall, die or run out of room.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <deque>
#include <random>
#include <thread>

#include "support/file_lock.hpp"
#include "support/files.hpp"
#include "tests/store/child.hpp"
#include "tests/store/file_system.hpp"
#include "tests/store/samples.hpp"
#include "tests/support/scoped_limit.hpp"

namespace yoke::perf {
namespace {

using namespace std::chrono_literals;
using test::BeforeEachChange;
using test::Child;

constexpr const char* kDamagedText = "not a model";

fs::path locked_file() { return sampling_dir() / "file"; }

/// A new directory whose one file has a sample, or is damaged.
fs::path directory_for(std::size_t step, bool is_damaged) {
  fs::path root = sampling_dir() / fmt::format("{}-{}", step, is_damaged);
  write_text(scale_path(root), is_damaged ? kDamagedText : encode(one_sample()));
  return root;
}

std::vector<std::string> steps_of_a_save(bool is_damaged) {
  const test::TemporaryDirectory root;
  fs::copy(directory_for(0, is_damaged), root.path(), fs::copy_options::recursive);
  std::vector<std::string> steps;
  const BeforeEachChange hook([&](std::string_view call) {
    steps.emplace_back(call);
    return 0;
  });
  warnings_of([&] { save_one_sample(root.path()); });
  return steps;
}

void save_or_throw(const fs::path& root) {
  SamplingDirectory(root).change_codelet("scale",
                                         [](CodeletRecord& all) { all.append(one_sample()); });
}

void save_with_signal_at(std::size_t step, int signal, const fs::path& root) {
  const BeforeEachChange hook([&](std::string_view) {
    if (step-- == 0) static_cast<void>(std::raise(signal));
    return 0;
  });
  save_or_throw(root);
}

void expect_no_litter(const fs::path& root, bool was_damaged) {
  std::vector<fs::path> expected{scale_path(root)};
  if (was_damaged) {
    expected.emplace_back(scale_path(root).native() + ".damaged");
    EXPECT_EQ(read_text(expected.back()), kDamagedText);
  }
  EXPECT_EQ(listing_of(root / "codelets"), expected);
}

TEST(Saves, OfEightProcessesLoseNothingWithoutFileLocksAndReadersSeeWholeFiles) {
  constexpr unsigned kSavers = 8;
  constexpr unsigned kRounds = 25;
  const FileDescriptor folder(::open(sampling_dir().c_str(), O_RDONLY));
  struct flock range{};
  ASSERT_EQ(::flock(folder.get(), LOCK_SH), -1);
  ASSERT_EQ(::fcntl(folder.get(), F_SETLK, &range), -1);

  const SamplingDirectory files(sampling_dir());
  Child reader([&] {
    for (std::uint64_t seen = 0; seen < std::uint64_t{kSavers} * kRounds;) {
      const std::uint64_t now = samples_saved();
      ASSERT_GE(now, std::exchange(seen, now));
      static_cast<void>(files.read_bus());
    }
  });
  std::deque<Child> savers;
  for (unsigned i = 0; i < kSavers; ++i) {
    savers.emplace_back([i] {
      CodeletRecord fresh = one_sample();
      fresh.entries[key_of(100 + i)] = timed();
      static_cast<void>(std::raise(SIGSTOP));
      for (unsigned round = 0; round < kRounds; ++round) {
        Store(sampling_dir()).add({{fresh}, one_link()});
      }
    });
    ASSERT_TRUE(savers.back().stops());
  }
  for (const Child& saver : savers) saver.send(SIGCONT);
  for (Child& saver : savers) ASSERT_TRUE(saver.succeeds());

  ASSERT_EQ(samples_saved(), kSavers * kRounds);
  EXPECT_TRUE(reader.succeeds());
  for (unsigned i = 0; i < kSavers; ++i) {
    EXPECT_EQ(files.read_codelet("scale").entries.at(key_of(100 + i)).samples(), kRounds);
  }
  EXPECT_EQ(files.read_bus().at(link_key()).us_per_mb.samples, kSavers * kRounds);
  EXPECT_THAT(listing_of(sampling_dir()), ElementsAre(files.bus_path(), files.codelet_folder()));
  expect_no_litter(sampling_dir(), false);
}

TEST(Saves, OfThreadsLoseNothingWhetherOrNotTheyShareAStore) {
  Store shared(sampling_dir());
  std::array<std::jthread, 8> savers;
  for (std::jthread& saver : savers) {
    saver = std::jthread([&] {
      shared.add({{one_sample()}, {}});
      save_one_sample();
    });
  }
  for (std::jthread& saver : savers) saver.join();
  EXPECT_EQ(samples_saved(), 2 * savers.size());
}

TEST(Saves, SyncTheNewFileBeforeItTakesTheOldOnesPlace) {
  EXPECT_THAT(fmt::format("{}", fmt::join(steps_of_a_save(false), " ")),
              HasSubstr("write write fsync rename"));
}

TEST(Saves, KilledAtAnyStepLeaveTheOldFileOrTheNewOne) {
  for (const bool is_damaged : {false, true}) {
    const std::size_t steps = steps_of_a_save(is_damaged).size();
    std::size_t completed = 0;
    for (std::size_t step = 0; step < steps; ++step) {
      SCOPED_TRACE(step);
      const fs::path root = directory_for(step, is_damaged);
      const std::string old_text = read_text(scale_path(root));
      ASSERT_TRUE(Child([&] { save_with_signal_at(step, SIGKILL, root); }).is_killed());
      const unsigned is_new = read_text(scale_path(root)) != old_text ? 1 : 0;
      completed += is_new;
      save_or_throw(root);
      EXPECT_EQ(samples_saved(root), (is_damaged ? 1 : 2) + is_new);
      expect_no_litter(root, is_damaged);
    }
    EXPECT_GT(completed, 0);
    EXPECT_LT(completed, steps);
  }
}

TEST(Saves, KilledAtRandomTimesWhileOthersWaitLeaveWholeFiles) {
  const auto save_for_ever = [] {
    for (;;) Store(sampling_dir()).add({{{"scale", {{key_of(), timed(1000)}}}}, {}});
  };
  std::mt19937 random(1);
  std::uint64_t before = 0;
  for (unsigned round = 1; round <= 40; ++round) {
    {
      const Child first(save_for_ever);
      const Child second(save_for_ever);
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
    }
    save_one_sample();
    ASSERT_EQ(samples_saved() % 1000, round);
    ASSERT_GT(samples_saved(), std::exchange(before, samples_saved()));
    expect_no_litter(sampling_dir(), false);
  }
}

TEST(Saves, StoppedAtAnyStepAndResumedAfterARivalsLoseNothing) {
  struct Race {
    Race(std::size_t step, bool damaged)
        : is_damaged(damaged),
          root(directory_for(step, damaged)),
          sleeper([&] { save_with_signal_at(step, SIGSTOP, root); }) {}

    bool is_damaged;
    fs::path root;
    Child sleeper;
  };
  // All at once, since a rival gives a holder two seconds.
  std::deque<Race> races;
  for (const bool is_damaged : {false, true}) {
    for (std::size_t step = steps_of_a_save(is_damaged).size(); step-- > 0;) {
      ASSERT_TRUE(races.emplace_back(step, is_damaged).sleeper.stops());
    }
  }
  std::deque<Child> rivals;
  for (const Race& race : races) rivals.emplace_back([&] { save_or_throw(race.root); });
  for (Child& rival : rivals) ASSERT_TRUE(rival.succeeds());
  for (Race& race : races) {
    SCOPED_TRACE(race.root);
    race.sleeper.send(SIGCONT);
    ASSERT_TRUE(race.sleeper.succeeds());
    EXPECT_EQ(samples_saved(race.root), race.is_damaged ? 2 : 3);
    expect_no_litter(race.root, race.is_damaged);
  }
}

TEST(Saves, ThatFillTheDiskAtAnyStepLeaveTheOldFileAndKeepTheirSamples) {
  for (const bool is_damaged : {false, true}) {
    const std::vector<std::string> steps = steps_of_a_save(is_damaged);
    const auto last = static_cast<std::size_t>(
        steps.rend() - std::ranges::find(steps.rbegin(), steps.rend(), "rename"));
    ASSERT_GT(last, 0);
    for (std::size_t room = 0; room < last; ++room) {
      SCOPED_TRACE(room);
      const fs::path root = directory_for(room, is_damaged);
      const std::string old_text = read_text(scale_path(root));
      Store store(root);
      const std::string warnings = warnings_of([&] {
        std::size_t step = 0;
        const BeforeEachChange hook(
            [&](std::string_view call) { return step++ >= room && call != "rmdir" ? ENOSPC : 0; });
        for (int i = 0; i < 2; ++i) store.add({{one_sample()}, one_link()});
      });
      EXPECT_THAT(warnings, HasSubstr(std::generic_category().message(ENOSPC)));
      EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
      EXPECT_EQ(read_text(scale_path(root)), old_text);

      warnings_of([&] { store.add({}); });
      store.add({});
      EXPECT_EQ(samples_saved(root), is_damaged ? 2 : 3);
      EXPECT_EQ(store.load_bus().at(link_key()).latency_us.samples, 2);
      expect_no_litter(root, is_damaged);
    }
  }
}

TEST(Saves, BeyondTheLimitOnFileSizeRaiseNoSignalAndKeepTheirSamples) {
  save_one_sample();
  Child child([] {
    CodeletRecord large = one_sample();
    for (unsigned i = 0; i < 20; ++i) large.entries[key_of(100 + i)] = timed();
    Store store(sampling_dir());
    const std::string warnings = warnings_of([&] {
      const test::ScopedLimit limit(RLIMIT_FSIZE, 1000);
      store.add({{large}, {}});
    });
    EXPECT_THAT(warnings, HasSubstr(std::generic_category().message(EFBIG)));
    EXPECT_EQ(samples_saved(), 1);
    store.add({});
  });
  EXPECT_TRUE(child.succeeds());
  EXPECT_EQ(samples_saved(), 2);
}

TEST(Saves, StartAgainIfTheDirectoryIsDeletedUnderThem) {
  bool is_first_try = true;
  SamplingDirectory(sampling_dir()).change_codelet("scale", [&](CodeletRecord& all) {
    if (std::exchange(is_first_try, false)) fs::remove_all(sampling_dir());
    all.append(one_sample());
  });
  EXPECT_EQ(samples_saved(), 1);
}

TEST(Saves, OfOneCodeletDoNotWaitForThoseOfAnother) {
  const SamplingDirectory files(sampling_dir());
  fs::create_directories(files.codelet_folder());
  const FileLock other(files.codelet_path("other"), 1min);
  save_one_sample();
  EXPECT_EQ(samples_saved(), 1);
  EXPECT_NO_THROW(other.check());
}

TEST(Saves, TakeNoLongerInADirectoryOfManyCodelets) {
  const auto cpu_time_of_saves = [] {
    Collection fresh;
    for (int i = 0; i < 50; ++i) fresh.codelets.push_back(one_sample(std::to_string(i)));
    const std::clock_t start = std::clock();
    Store(sampling_dir()).add(fresh);
    return std::clock() - start;
  };
  const std::clock_t alone = cpu_time_of_saves();
  const fs::path folder = SamplingDirectory(sampling_dir()).codelet_folder();
  write_text(folder / "crowd", "");
  for (int i = 0; i < 10000; ++i)
    fs::create_hard_link(folder / "crowd", folder / std::to_string(i));
  EXPECT_LT(cpu_time_of_saves(), 5 * alone + CLOCKS_PER_SEC / 20);
}

TEST(FileLock, DisarmsTheHolderThatItEvicts) {
  const fs::path file = locked_file();
  auto evicted = std::make_unique<FileLock>(locked_file(), 1ms);
  const FileLock holder(locked_file(), 1ms);
  holder.replace(file, "new");
  EXPECT_THROW(evicted->replace(file, "stale"), LockLost);
  EXPECT_THROW(evicted->remove(file), LockLost);
  EXPECT_THROW(evicted->check(), LockLost);
  evicted.reset();
  EXPECT_NO_THROW(holder.check());
  EXPECT_EQ(read_text(file), "new");
}

TEST(FileLock, GivesAHolderTheTimeThatItAskedFor) {
  const FileLock holder(locked_file(), 1min);
  const Child hasty([] { const FileLock lock(locked_file(), 1ms); });
  std::this_thread::sleep_for(200ms);
  EXPECT_NO_THROW(holder.check());
}

TEST(FileLock, IsTakenAtOnceFromAHolderThatDied) {
  Child doomed([] {
    const FileLock lock(locked_file(), 24h);
    static_cast<void>(std::raise(SIGKILL));
  });
  ASSERT_TRUE(doomed.is_killed());
  EXPECT_NO_THROW(FileLock(locked_file(), 24h).check());
}

TEST(FileLock, ClearsAwayWhatAnotherHostLeft) {
  write_text(sampling_dir() / ".file.lock/elsewhere/new", "half");
  FileLock(locked_file(), 1ms).check();
  EXPECT_THAT(listing_of(sampling_dir()), IsEmpty());
}

TEST(FileLock, IsTakenFromAUserWhoseLockCannotBeEmptiedOrListed) {
  if (!test::can_give_up_root()) GTEST_SKIP() << "there is no user but root";
  fs::permissions(sampling_dir(), fs::perms::all);
  for (const mode_t mode : {0555U, 0U}) {
    fs::create_directories(sampling_dir() / ".file.lock/theirs");
    ::chmod((sampling_dir() / ".file.lock").c_str(), mode);
    Child other_user([] {
      test::give_up_root();
      FileLock(locked_file(), 1ms).check();
    });
    EXPECT_TRUE(other_user.succeeds());
  }
  for (const fs::path& moved : listing_of(sampling_dir())) fs::permissions(moved, fs::perms::all);
}

}  // namespace
}  // namespace yoke::perf
