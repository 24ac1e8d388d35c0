#include "perfmodels/starpu/bus_tables.hpp"
#include "perfmodels/starpu/model_file.hpp"
#include "tests/store/samples.hpp"

namespace yoke::perf::starpu {
namespace {

ModelFile imported(const std::string& text, Quantity quantity = Quantity::time) {
  return read_model_file(text, {"scale", "far"}, quantity);
}

ModelFile imported_with(const char* part, const char* by) {
  return imported(replaced(starpu_model(), part, by));
}

EntryKey vector_on(const Hardware& hardware) {
  return {"", {{{1000}}, {}, 2000, Footprint{0xe40d1b6c, 4000}}, hardware, 0, 0, "far"};
}

template <class Read>
void expect_refusal(const Read& read, const char* message) {
  EXPECT_THAT(read, ThrowsMessage<DamagedFile>(StartsWith(message)));
}

TEST(StarpuModel, ReadsVersions44And45) {
  const Workload tiles{.shapes = Shapes(3, {960, 960}),
                       .footprint = Footprint{0x24c84a50, 11059200}};
  const std::map<EntryKey, Entry> expected{
      {vector_on({"cpu", "far cpu0"}), {{20, {12.5}, false, 0.5}}},
      {{"", tiles, {"cpu", "far cpu0"}, 0, 0, "far"}, {{4, {30000}, false, 100}}},
      {vector_on({"cuda", "far cuda0"}), {{10, {4}, false, 0.25}}},
      {vector_on({"cuda", "far cuda1"}), {{300, {5}, false, 0.75}}}};
  for (const int version : {44, 45}) {
    const ModelFile file = imported(starpu_model(version));
    EXPECT_EQ(file.record.name, "scale");
    EXPECT_EQ(file.record.entries, expected);
    EXPECT_THAT(file.notes, IsEmpty());
  }
}

TEST(StarpuModel, ReadsTheSameHoweverItIsSpelled) {
  const std::string plain = starpu_model();
  std::string foreign = "\xef\xbb\xbf# A comment\r\n";
  for (const char c : plain) {
    foreign += c == '\n' ? " \r\n\r\n  # More\r\n" : std::string(1, c == '.' ? ',' : c);
  }
  for (const std::string& text :
       {foreign, plain.substr(0, plain.size() - 1), replaced(plain, "11059200 0 ", "11059200 "),
        replaced(plain, "11059200 0 30000", "11059200 nan -nan"),
        replaced(plain, "nan\n0\n", "nan\n2 1.5 nan\n"),
        replaced(plain, "nan\n0\n", "nan\n2\n1.5\nnan\n")}) {
    EXPECT_EQ(imported(text).record.entries, imported(plain).record.entries) << text;
  }
}

TEST(StarpuModel, ReadsEnergiesInJoules) {
  EXPECT_EQ(
      imported(starpu_model(), Quantity::energy).record.entries.at(vector_on({"cpu", "far cpu0"})),
      (Entry{.energy_uj = {20, {12.5e6}, false, 0.5e6}}));
}

TEST(StarpuModel, NotesWhatIsOddAndReadsTheRest) {
  const ModelFile undeclared = imported_with("45\n3", "45\n2");
  EXPECT_EQ(undeclared.record.entries.size(), 4);
  EXPECT_THAT(undeclared.notes, ElementsAre(HasSubstr("declares 2 combinations and holds 3")));

  const ModelFile unmeasured = imported_with("160.6 10", "0 0");
  EXPECT_EQ(unmeasured.record.entries.size(), 3);
  EXPECT_THAT(unmeasured.notes, ElementsAre("left out 1 row with no samples"));

  const ModelFile repeated = imported_with("24c84a50 11059200 0", "e40d1b6c 4000 2000");
  EXPECT_EQ(repeated.record.entries.at(vector_on({"cpu", "far cpu0"})).samples(), 20);
  EXPECT_THAT(repeated.notes, ElementsAre(HasSubstr("1 repeated row")));
}

TEST(StarpuModel, NamesTheLineThatIsCorrupt) {
  for (const auto& damage : std::vector<std::array<const char*, 3>>{
           {"45", "46", "line 1: it has version 46"},
           {"45\n3", "# Note\n\n45\nmany", "line 4: expected the number of combinations"},
           {"45\n3", "45\n5000", "line 2: the number of combinations is 5000"},
           {"45\n3", "45\n4", "line 33: the file ends before the number of devices"},
           {"3\n1\n", "3\n0\n", "line 3: a combination has no device"},
           {"nan inf nan\n0", "0\nnan inf nan", "line 10: expected 3 figures"},
           {"nan\n0\n", "nan\n1 2 3\n", "line 11: it has more coefficients"},
           {"1.25e+01", "fast", "line 12: \"fast\" in an entry is not a number"},
           {"24c84a50", "124c84a50", "line 13: a hash is"},
           {"30000", "-3", "line 13: a mean of -3 cannot be right"},
           {" 40 160.6 10", "", "line 23: expected an entry of 7 or 8 fields"},
           {"7669 300", "7669 -1", "line 33: expected a number of samples"}}) {
    expect_refusal([&] { imported_with(damage[0], damage[1]); }, damage[2]);
  }
}

TEST(StarpuModel, RefusesAFileThatIsCutAnywhere) {
  const std::string whole = starpu_model();
  for (std::size_t bytes = 0; bytes + 1 < whole.size(); ++bytes) {
    SCOPED_TRACE(bytes);
    expect_refusal([&] { imported(whole.substr(0, bytes)); }, "line ");
  }
}

TEST(StarpuModel, RefusesTooManyEntries) {
  std::string text = "44\n1\n1\n0\n0\n1\n1\n9000\n0 0 0 0 0 0 0 0 0\n0 0 0\n";
  for (int flops = 1; flops <= 9000; ++flops) text += fmt::format("1 1 {} 1 0 1 1 1\n", flops);
  expect_refusal([&] { imported(text); }, "line 8203: it has over 8192 entries");
}

TEST(StarpuModel, IsNamedByItsSymbolAndHost) {
  const auto parts = [](const char* file) {
    return fmt::format("{}|{}", origin_of(file).symbol, origin_of(file).machine);
  };
  EXPECT_EQ(parts("gemm.far"), "gemm|far");
  EXPECT_EQ(parts("gemm"), "gemm|unknown");
  EXPECT_EQ(parts("lib.gemm.v2"), "lib.gemm.v2|unknown");
  EXPECT_EQ(parts("gemm.\xff"), "gemm|\\xff");
}

TEST(StarpuModel, AdoptionCopiesTheBestMeasuredDeviceOfEachKind) {
  const std::array<Hardware, 2> here{{{"cpu", "Our CPU"}, {"cuda", "Our GPU"}}};
  CodeletRecord record = imported(starpu_model()).record;
  EXPECT_EQ(adopt(record, here), 3);
  EXPECT_EQ(record.entries.size(), 4 + 3);
  EXPECT_EQ(record.entries.at(vector_on(here[0])).time_us.mean(), 12.5);
  EXPECT_EQ(record.entries.at(vector_on(here[1])).time_us.mean(), 5);

  Store store(sampling_dir());
  for (int i = 0; i < 2; ++i) store.add({{record}, {}});
  EXPECT_EQ(store.load_codelet("scale").entries, record.entries) << "a second import adds nothing";
}

TEST(StarpuModel, AdoptionLeavesOutTeamsAndDevicesThatAreNotHere) {
  CodeletRecord record = imported_with("3\n1\n0\n0\n1", "3\n1\n0\n0\n4").record;
  EXPECT_TRUE(record.entries.contains(vector_on({"team", "far cpu0 with 4 cores"})));
  EXPECT_EQ(adopt(record, std::array{Hardware{"cpu", "Our CPU"}}), 0);
}

TEST(StarpuBus, ReadsTheHostsLinksAndLeavesOutImplausibleOnes) {
  EXPECT_EQ(read_cuda_count(kStarpuConfig), 2);
  EXPECT_EQ(read_cuda_count("8 # CPUs\n"), 0);
  const HostLinks speeds = read_host_links(kStarpuBandwidths, 2);
  EXPECT_THAT(speeds.to_gpu, ElementsAre(10000, 5000));
  EXPECT_THAT(speeds.from_gpu, ElementsAre(8000, 4000));

  const BusRecord bus = bus_of("far", speeds, read_host_links("0 9 nan\n0 0 1\n11 1 0", 2));
  EXPECT_EQ(bus.size(), 2);
  EXPECT_EQ(bus.at({{"cuda", "far cuda0"}, true, true, "far"}).us_per_mb.mean(), 100);
  EXPECT_EQ(bus.at({{"cuda", "far cuda1"}, false, true, "far"}).latency_us.mean(), 11);
}

TEST(StarpuBus, NamesTheLineThatIsCorrupt) {
  const auto table_with = [](const char* part, const char* by) {
    return [=] { read_host_links(replaced(kStarpuBandwidths, part, by), 2); };
  };
  expect_refusal([] { read_cuda_count("8 # CPUs\n-1 # CUDA\n"); }, "line 2: expected the number");
  expect_refusal([] { read_cuda_count("8 # CPUs\nrubbish\n"); }, "line 2: \"rubbish\"");
  expect_refusal([] { read_cuda_count(""); }, "line 1: the file ends");
  expect_refusal(table_with("8000", "fast"), "line 3: \"fast\"");
  expect_refusal(table_with("8000 0 1 nan", "8000"), "line 3: expected 3 figures or more");
  expect_refusal(table_with("8000 ", ""), "line 3: it has 3 figures, and the first row has 4");
  expect_refusal([] { read_host_links("0 1\n", 1); }, "line 1: the file ends");
}

}  // namespace
}  // namespace yoke::perf::starpu
