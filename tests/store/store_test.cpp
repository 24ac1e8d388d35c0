#include "perfmodels/store.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <random>
#include <thread>

#include "perfmodels/format.hpp"
#include "tests/support/environment.hpp"

namespace yoke::perf {
namespace {

namespace fs = std::filesystem;
using test::read_text;
using test::sampling_dir;
using test::write_text;
using testing::HasSubstr;

EntryKey key() { return {"Vector<float>", {{{8}}}, {"cpu", "any"}, 0}; }
CodeletRecord one_sample() { return {"scale", {{key(), {{1, {2.5}, false}}}}}; }

/// Loads, saves and loads again, as a run and then the tool would. Gives the warnings.
std::string warnings_of_a_run() {
  testing::internal::CaptureStderr();
  Store store(sampling_dir());
  EXPECT_TRUE(store.load_codelet("scale").entries.empty());
  store.add({{one_sample()}, {}});
  store.load_codelets();
  return testing::internal::GetCapturedStderr();
}

void expect_one_warning(const std::string& warnings, const fs::path& path, const char* cause) {
  EXPECT_THAT(warnings, AllOf(HasSubstr(path.native()), HasSubstr(cause)));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;
}

TEST(Store, OpensVersion1ForGood) {
  Store store(fs::path(DATA_PATH) / "sampling-v1");
  const CodeletRecord record = store.load_codelet("axpy");
  ASSERT_EQ(record.entries.size(), 2);
  const char* const signature = "Matrix<double>, Scalar<double const>, int";
  EXPECT_EQ(record.entries.at({signature, {{{64, 32}, {}}}, {"cpu", "Example CPU"}, 0}).time_us,
            (Series{120, {10.5, 11, 12.25}, false}));
  EXPECT_EQ(record.entries.at({signature, {{{64, 32}, {}}}, {"cuda", "Example GPU"}, 1}).time_us,
            (Series{1, {900}, true}));
  const LinkRecord link = store.load_bus().at({{"cuda", "Example GPU"}, false, true});
  EXPECT_EQ(link.latency_us, (Series{2, {4}, false}));
  EXPECT_EQ(link.us_per_mb, (Series{3, {20, 21}, false}));
  EXPECT_EQ(encode(record), read_text(store.files().codelet_path("axpy")));
  EXPECT_EQ(encode(store.load_bus()), read_text(store.files().bus_path()));
}

TEST(Store, SaversThatFinishTogetherLoseNothingAndReadersNeverSeeHalfAFile) {
  constexpr unsigned kSavers = 8;
  std::atomic<unsigned> finished = 0;
  testing::internal::CaptureStderr();
  std::vector<std::jthread> savers;
  savers.reserve(kSavers);
  for (unsigned i = 0; i < kSavers; ++i) {
    savers.emplace_back([&] {
      Store(sampling_dir()).add({{one_sample()}, {}});
      ++finished;
    });
  }
  while (finished < kSavers) Store(sampling_dir()).load_codelet("scale");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(Store(sampling_dir()).load_codelet("scale").entries.at(key()).time_us.samples, kSavers);
  EXPECT_EQ(std::distance(fs::directory_iterator(sampling_dir() / "codelets"), {}), 1);
}

TEST(Store, LeavesAnForeignFileUntouched) {
  const fs::path path = Store(sampling_dir()).files().codelet_path("scale");
  const std::string newer = R"({"version": 2, "anything": "else"})";
  write_text(path, newer);
  expect_one_warning(warnings_of_a_run(), path, "version 2");
  EXPECT_EQ(read_text(path), newer);
}

TEST(Store, SetsADamagedFileAsideAndStartsAnew) {
  const fs::path path = Store(sampling_dir()).files().codelet_path("scale");
  write_text(path, "first");
  expect_one_warning(warnings_of_a_run(), path, "not valid JSON");
  write_text(path, std::string(100000, '['));
  expect_one_warning(warnings_of_a_run(), path, "nested too deeply");
  EXPECT_EQ(read_text(path.native() + ".damaged"), "first");
  EXPECT_EQ(fs::file_size(path.native() + ".damaged-2"), 100000);
  EXPECT_EQ(Store(sampling_dir()).load_codelet("scale").entries, one_sample().entries);
}

TEST(Store, DoesNotBlockOnAPipe) {
  const fs::path path = Store(sampling_dir()).files().codelet_path("scale");
  fs::create_directories(path.parent_path());
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  expect_one_warning(warnings_of_a_run(), path, "not a file");
}

TEST(Store, WarnsOnceIfItCannotSave) {
  const fs::path blocked = sampling_dir() / "file/below";
  write_text(blocked.parent_path(), "");
  Store store(blocked);
  testing::internal::CaptureStderr();
  store.load_codelet("scale");
  for (int i = 0; i < 2; ++i) store.add({{one_sample()}, {}});
  expect_one_warning(testing::internal::GetCapturedStderr(), blocked, "cannot save");
}

TEST(Format, ReadsAFileSavedWithAByteOrderMarkAndCarriageReturns) {
  std::string text = "\xef\xbb\xbf";
  for (const char c : encode(one_sample())) text += c == '\n' ? "\r\n" : std::string(1, c);
  CodeletRecord record;
  decode(text, record);
  EXPECT_EQ(record.entries, one_sample().entries);
}

TEST(Format, MutatedFilesAreRefusedOrSurviveARoundTrip) {
  const std::string original = encode(one_sample());
  const std::vector<std::string> scraps{"",  "-",  "1e999", "null", "[",
                                        "}", "\"", "0.5",   "\xff", "9"};
  std::mt19937 random(1);
  unsigned accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = original;
    const std::size_t at = random() % text.size();
    const std::size_t length = random() % 4;
    text.replace(at, length, scraps[random() % scraps.size()]);
    CodeletRecord record;
    try {
      decode(text, record);
    } catch (const DamagedFile&) {
      continue;
    } catch (const ForeignFile&) {
      continue;
    }
    ++accepted;
    CodeletRecord again;
    decode(encode(record), again);
    ASSERT_EQ(encode(again), encode(record)) << text;
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace yoke::perf
