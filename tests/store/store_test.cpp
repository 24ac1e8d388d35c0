// What each kind of trouble on disk costs, and where files go.
#include <sys/stat.h>

#include <set>

#include "perfmodels/bus_model.hpp"
#include "support/text.hpp"
#include "tests/store/child.hpp"
#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

/// Loads, saves twice and loads again, as a long run and then the tool would.
std::string warnings_of_a_run(const fs::path& root = sampling_dir()) {
  return warnings_of([&] {
    Store store(root);
    store.load_bus();
    store.load_codelet("scale");
    for (int i = 0; i < 2; ++i) store.add({{one_sample(), one_sample("other")}, one_link()});
    store.load_codelets();
  });
}

void expect_one_warning(const std::string& warnings, const fs::path& path, std::string_view cause) {
  EXPECT_THAT(warnings, AllOf(HasSubstr(path.native()), HasSubstr(cause)));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;
}

TEST(Store, MakesItsDirectoryWithoutAWord) {
  EXPECT_EQ(warnings_of_a_run(sampling_dir() / "not/yet"), "");
  EXPECT_EQ(samples_saved(sampling_dir() / "not/yet"), 2);
}

TEST(Store, LeavesAFileOfANewerVersionUntouched) {
  const std::string head = R"({"format":"yoke-codelet","version":2,"more":)";
  for (const std::string& newer :
       {head + "0}", head + "NaN}", head + std::string(40, '[') + std::string(40, ']') + "}",
        fmt::format(R"({{"first":"{:1000}","version":2}})", "")}) {
    write_text(scale_path(), newer);
    expect_one_warning(warnings_of_a_run(), scale_path(), "version 2");
    EXPECT_EQ(read_text(scale_path()), newer);
  }
  const SamplingDirectory files(sampling_dir());
  EXPECT_THAT(files.files_set_aside(), IsEmpty());
  EXPECT_EQ(files.read_codelet("other").entries.at(key_of()).samples(), 8);
}

TEST(Store, KeepsSamplesWhileTheirFileCannotBeRead) {
  fs::create_directories(scale_path());
  Store store(sampling_dir());
  expect_one_warning(warnings_of([&] { store.add({{one_sample()}, {}}); }), scale_path(),
                     "not a file");
  fs::remove(scale_path());
  store.add({});
  EXPECT_EQ(samples_saved(), 1);
}

TEST(Store, SetsEachDamagedFileAsideAndStartsAnew) {
  const std::vector<std::pair<std::string, const char*>> damages{
      {"", "empty"},
      {encode(one_sample()).substr(0, 100), "not valid JSON at line 2"},
      {std::string(100000, '['), "nested too deeply"},
      {encode(one_link()), R"("format" is not "yoke-codelet")"}};
  for (const auto& [text, cause] : damages) {
    write_text(scale_path(), text);
    expect_one_warning(warnings_of_a_run(), scale_path(), cause);
    EXPECT_EQ(samples_saved(), 2);
  }
  const std::vector<fs::path> aside = SamplingDirectory(sampling_dir()).files_set_aside();
  ASSERT_EQ(aside.size(), damages.size());
  EXPECT_EQ(aside[1], scale_path().native() + ".damaged-2");
  for (std::size_t i = 0; i < aside.size(); ++i) EXPECT_EQ(read_text(aside[i]), damages[i].first);
}

TEST(Store, ReadsAFileOfTheLargestSizeAndLeavesALargerOneUntouched) {
  write_text(scale_path(), std::string(kMostFileBytes, '['));
  EXPECT_THAT([] { samples_saved(); }, ThrowsMessage<DamagedFile>(HasSubstr("no key")));
  for (const std::size_t bytes : {kMostFileBytes + 1, 16 * kMostFileBytes}) {
    fs::resize_file(scale_path(), bytes);
    expect_one_warning(warnings_of_a_run(), scale_path(), "larger than 16.0 MiB");
    EXPECT_EQ(fs::file_size(scale_path()), bytes);
  }
}

TEST(Store, DropsTheLeastMeasuredEntriesOfAFileThatWouldBeTooLarge) {
  EntryKey huge = key_of();
  huge.signature.assign(kMostFileBytes, 'x');
  Store(sampling_dir()).add({{{"scale", {{huge, timed(1)}, {key_of(), timed(2)}}}}, {}});
  EXPECT_THAT(Store(sampling_dir()).load_codelet("scale").entries,
              ElementsAre(testing::Key(key_of())));
  EXPECT_EQ(samples_saved(), 2);
}

TEST(Store, SavesAStandingThatComesWithNoSamples) {
  save_one_sample();
  const CodeletRecord passed_over{"scale", {}, {{key_of(), {5, 1}}}};
  Store store(sampling_dir());
  store.add({{passed_over}, {}});
  EXPECT_EQ(store.load_codelet("scale").standings, passed_over.standings);
}

TEST(Store, DoesNotBlockOnAPipe) {
  fs::create_directories(scale_path().parent_path());
  ASSERT_EQ(::mkfifo(scale_path().c_str(), 0600), 0);
  expect_one_warning(warnings_of_a_run(), scale_path(), "not a file");
}

TEST(Store, WarnsOnceForAllRunsOfAHomeThatCannotBeMade) {
  const fs::path blocked = sampling_dir() / "file/below";
  write_text(blocked.parent_path(), "");
  expect_one_warning(warnings_of_a_run(blocked), blocked, "cannot save");
  EXPECT_EQ(warnings_of_a_run(blocked), "");
}

TEST(Store, WarnsOnceOfAReadOnlyOrClosedDirectory) {
  if (!test::can_give_up_root()) GTEST_SKIP() << "there is no user but root";
  test::Child user([] {
    test::give_up_root();
    for (const mode_t mode : {0555U, 0U}) {
      const test::TemporaryDirectory home;
      const std::array folders{home.path() / "codelets", home.path()};
      save_one_sample(home.path());
      for (const fs::path& folder : folders) ::chmod(folder.c_str(), mode);
      expect_one_warning(warnings_of_a_run(home.path()), home.path(),
                         std::generic_category().message(EACCES));
      EXPECT_EQ(Store(home.path()).load_codelets().size(), mode == 0 ? 0 : 1);
      for (const fs::path& folder : {folders[1], folders[0]}) ::chmod(folder.c_str(), 0700);
      EXPECT_EQ(samples_saved(home.path()), 1);
    }
  });
  EXPECT_TRUE(user.succeeds());
}

TEST(Store, WarnsOnceOfNoHomeAndLeavesTheWorkingDirectoryAlone) {
  Store(sampling_dir()).add({{one_sample()}, one_link()});
  test::Child homeless([] {
    fs::current_path(sampling_dir());
    EXPECT_EQ(warnings_of([] { Store("").add({{{"unused", {}}}, {}}); }), "");
    expect_one_warning(warnings_of_a_run(""), "YOKE_SAMPLING_DIR", "no home");
    EXPECT_EQ(warnings_of_a_run(""), "");
    const SamplingDirectory files("");
    EXPECT_THAT(files.codelet_files(), IsEmpty());
    EXPECT_THAT(files.read_bus(), IsEmpty());
    EXPECT_THROW(files.change_codelet("scale", [](CodeletRecord&) {}), std::system_error);
  });
  EXPECT_TRUE(homeless.succeeds());
  EXPECT_EQ(samples_saved(), 1);
}

TEST(Store, KeepsAnyNamesApartAndInsideItsDirectory) {
  const std::string long_name(300, 'n');
  const std::set<std::string> names{
      "a/b",  "a_b",  "a\\b",    "..",        ".",         "../../up",     "/root", ".lock",
      "gemm", "GEMM", "Gemm",    "-rf",       " ",         "a\nb\"",       "\xff",  "\xfe",
      "é",    "É",    long_name, {"a\0b", 3}, {"a\0c", 3}, long_name + "2"};
  const fs::path root = sampling_dir() / "in/here";
  std::uint64_t samples = 0;
  for (const auto& name : names) Store(root).add({{{name, {{key_of(), timed(++samples)}}}}, {}});

  const std::vector<CodeletRecord> records = Store(root).load_codelets();
  ASSERT_EQ(records.size(), names.size());
  std::set<std::string> without_case;
  samples = 0;
  for (const std::string& name : names) {
    EXPECT_EQ(records[samples].name, name);
    EXPECT_EQ(Store(root).load_codelet(name).entries.at(key_of()).samples(), ++samples);
    const fs::path file = SamplingDirectory(root).codelet_path(name);
    EXPECT_EQ(file.parent_path(), root / "codelets");
    EXPECT_LE(file.filename().native().size(), 70);
    without_case.insert(lower_case(file.native()));
  }
  EXPECT_EQ(without_case.size(), names.size());
}

TEST(Store, ListsNoBackupsAndNamesAFileThatRunsWouldNotFind) {
  save_one_sample();
  const fs::path folder = scale_path().parent_path();
  for (const char* name : {"copy.json", "x.json-old", "x.json~", ".x.json"}) {
    fs::copy(scale_path(), folder / name);
  }
  const auto list = [] { EXPECT_EQ(Store(sampling_dir()).load_codelets().size(), 1); };
  expect_one_warning(warnings_of(list), folder / "copy.json", scale_path().filename().native());
}

TEST(Store, RemovesAFileThatIsLeftWithNoEntries) {
  save_one_sample();
  const SamplingDirectory files(sampling_dir());
  for (int i = 0; i < 2; ++i) {
    files.change_codelet("scale", [](CodeletRecord& all) { all.entries.clear(); });
    EXPECT_THAT(listing_of(files.codelet_folder()), IsEmpty());
  }
}

bool is_bus_measured() {
  const std::array<Hardware, 2> here{{{"cpu", link_key().host}, link_key().hardware}};
  return BusModel(here, Store(sampling_dir()).load_bus()).link(here[1], true, true).measured();
}

TEST(Store, AnImplausibleBusCountsAsUnmeasuredUntilTheNextSave) {
  const fs::path path = SamplingDirectory(sampling_dir()).bus_path();
  const std::string good = encode(one_link());
  std::vector<std::string> tables{replaced(good, "GPU", "another GPU"),
                                  replaced(good, "CPU", "another CPU")};
  for (const char* figure : {"0", "0,0,0,0", "", "-1", "1e9", "1e999", "NaN", "null", "\"nan\""}) {
    tables.push_back(replaced(good, "4.5", figure));
    tables.push_back(replaced(good, "40.0", figure));
  }
  for (const std::string& table : tables) {
    write_text(path, table);
    warnings_of([&] {
      EXPECT_FALSE(is_bus_measured()) << table;
      Store(sampling_dir()).add({{}, one_link()});
    });
    EXPECT_TRUE(is_bus_measured()) << table;
  }
}

}  // namespace
}  // namespace yoke::perf
