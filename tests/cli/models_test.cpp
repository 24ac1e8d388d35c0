// `yoke models`, on Yoke's own models.
#include "tests/cli/models.hpp"

#include <numeric>

namespace test {
namespace {

using testing::ContainsRegex;
using testing::Not;

constexpr const char* kNewerFile = R"({"format": "yoke-codelet", "version": 2})";

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class ModelsOfTwoDevices : public ModelsTool {
 protected:
  /// The CPU takes 0.01 us for each element and the GPU always 100 us, so they meet at 10,000.
  void SetUp() override {
    Documents entries;
    for (const int n : {16, 32, 64, 128, 256, 512}) {
      entries.push_back(square("cpu", n, 0.01 * n * n, {{"flops", 20 * n * n}}));
      entries.push_back(square("cuda", n, 100, {{"flops", 20 * n * n}}));
    }
    seed({{"blur", entries}, {"sharpen", {square("cpu", 8, 5)}}}, {bus_link(100)});
  }
};

TEST_F(ModelsOfTwoDevices, AreListed) {
  EXPECT_THAT(models({"list"}), ContainsRegex("blur +12 +60 +cpu, cuda\nsharpen +1 +5 +cpu"));
  const Document blur = Document::parse(models({"list", "--json"})).at("codelets").at(0);
  EXPECT_EQ(blur.at("name"), "blur");
  EXPECT_EQ(blur.at("samples"), 60);
}

TEST_F(ModelsOfTwoDevices, AreShownWithShapesAndUnits) {
  EXPECT_THAT(
      models({"show", "blur"}),
      ContainsRegex(
          "GFLOP/s.*16x16 +5120 +cpu +0 +5 +2.560 us +2.560 us +0.181 us +2.000 +yes +some cpu"
          ".*512x512 +5.243e.06 +cpu +0 +5 +2.621 ms"));
  EXPECT_THAT(models({"show", "sharpen"}), Not(ContainsRegex("GFLOP/s|energy")));
  EXPECT_THAT(models({"show", "--bus"}), ContainsRegex("to cuda +pinned +8.00 us +10.0 GB/s"));
  EXPECT_EQ(Document::parse(models({"show", "--bus", "--json"}))["links"][0]["gb_per_s"], 10);
}

TEST_F(ModelsOfTwoDevices, PredictForShapesOrFlops) {
  for (const char* work : {"200x200", "8e5"}) {
    const Document found =
        Document::parse(models({"show", "blur", "--json", "--at", work})).at("predictions");
    ASSERT_EQ(found.size(), 2);
    EXPECT_NEAR(found[0].at("time_us").get<double>(), 400, 0.1);
    EXPECT_NEAR(found[1].at("time_us").get<double>(), 100, 0.1);
  }
  EXPECT_THAT(models({"show", "blur", "--at", "200x200"}),
              ContainsRegex("at 40000 elements.*cpu +0 +400.0 us within [0-9]+%"));
  for (const char* work : {"200x200,8", "big", "nan", "-4", "4x"}) {
    EXPECT_THAT(refused({"show", "blur", "--at", work}),
                Mentions("does not suit", "512x512", "flops"));
  }
  EXPECT_THAT(refused({"show", "blur", "--at", "0x9"}), Mentions("size 0"));
}

TEST_F(ModelsOfTwoDevices, ArePlottedWithSpreadFitAndCrossover) {
  models({"plot", "blur", "-o", path("blur.svg")});
  const std::string svg = read_text(path("blur.svg"));
  EXPECT_EQ(occurrences(svg, "class='spread'"), 12);
  EXPECT_EQ(occurrences(svg, "class='fit'"), 2);
  EXPECT_EQ(occurrences(svg, "class='error'"), 2);
  EXPECT_THAT(svg, Mentions("the GPU is faster above 200 k flops", "cuda: some cuda", ">1 ms<"));
  EXPECT_THAT(refused({"plot", "blur", "-o", path("no/such.svg")}), Mentions("cannot write"));
}

TEST_F(ModelsOfTwoDevices, AMistypedNameGetsASuggestionAndChangesNothing) {
  const auto before = saved_files();
  for (const char* command : {"show", "plot", "reset", "export"}) {
    EXPECT_THAT(refused({command, "bulr"}), Mentions("did you mean \"blur\"?"));
  }
  EXPECT_THAT(refused({"reset", "blur", "sharpn"}), Mentions("did you mean \"sharpen\"?"));
  EXPECT_THAT(refused({"reset", "blur", "--device", "cdua"}), Mentions("did you mean \"cuda\"?"));
  EXPECT_EQ(saved_files(), before);
}

TEST_F(ModelsOfTwoDevices, ABadCommandLineHasStatus2) {
  for (const Arguments& words : std::vector<Arguments>{{"reset"},
                                                       {"reset", "--device", "cpu"},
                                                       {"reset", "blur", "--all"},
                                                       {"show", "blur", "--bus"},
                                                       {"export", "--csv", "--json"},
                                                       {"merge"},
                                                       {"import"},
                                                       {"plot"}}) {
    EXPECT_THAT(refused(words, 2), Mentions("Usage"));
  }
}

TEST_F(ModelsOfTwoDevices, OutputThatCannotBeWrittenIsAFailure) {
  for (const char* script : {"\"$0\" models list >/dev/full", "\"$0\" models show blur >&-",
                             "\"$0\" models export >/dev/full"}) {
    EXPECT_THAT(complaint_of({"sh", "-c", script, YOKE_PATH}, 1), Mentions("cannot write"));
  }
}

TEST_F(ModelsOfTwoDevices, AreResetByNameDeviceOrAll) {
  EXPECT_THAT(models({"reset", "blur", "--device", "cuda"}), Mentions("removed 6 entries"));
  EXPECT_THAT(models({"list"}), ContainsRegex("blur +6 +30 +cpu\nsharpen"));
  models({"reset", "--all"});
  EXPECT_THAT(models({"list"}), Mentions("No models"));
  EXPECT_THAT(models({"show", "--bus"}), Mentions("GB/s"));
  models({"reset", "--bus"});
  EXPECT_THAT(saved_files(), testing::IsEmpty());
}

TEST_F(ModelsOfTwoDevices, ANewerFileIsNeverTouched) {
  const auto newer = saved_file("blur");
  write_text(newer, kNewerFile);
  const std::string seeds = path("seed.json");
  for (const Arguments& words : std::vector<Arguments>{
           {"show", "blur"}, {"export"}, {"merge", seeds}, {"reset", "blur"}, {"reset", "--all"}}) {
    EXPECT_THAT(refused(words), Mentions(newer.native(), "version 2"));
    EXPECT_EQ(read_text(newer), kNewerFile);
  }
  EXPECT_EQ(saved_file("sharpen"), "");
}

TEST_F(ModelsOfTwoDevices, ResetSetsADamagedFileAside) {
  write_text(saved_file("blur"), "{");
  EXPECT_THAT(models({"reset", "blur"}), Mentions(".damaged"));
  EXPECT_EQ(read_text(saved_file("blur")), "{");
}

TEST_F(ModelsOfTwoDevices, CheckNamesEachProblemAndChangesNothing) {
  EXPECT_THAT(models({"check"}), Mentions("No problems in 3 files"));
  const auto folder = sampling_dir() / "codelets";
  write_text(folder / "cut.json", "{\n\"version\":");
  write_text(folder / "newer.json", kNewerFile);
  write_text(folder / "old.json.damaged", "");
  std::filesystem::rename(saved_file("blur"), folder / "moved.json");
  const Document bus{{"format", "yoke-bus"}, {"version", 1}, {"entries", Documents{bus_link(0)}}};
  write_text(sampling_dir() / "bus.json", bus.dump());

  const auto before = saved_files();
  EXPECT_THAT(refused({"check"}),
              Mentions("cut.json: it is not valid JSON at line 2", "newer.json: it has format",
                       "moved.json: runs look for \"blur\"", "old.json.damaged: it was set aside",
                       "bus.json: the pinned link to some cuda is implausible", "5 problems"));
  EXPECT_EQ(saved_files(), before);
  EXPECT_THAT(models({"check", path("seed.json")}), Mentions("No problems"));
  EXPECT_THAT(refused({"check", path("absent")}), Mentions("no such file"));
}

TEST_F(ModelsOfTwoDevices, AnExportComesBackTheSame) {
  const auto before = saved_files();
  models({"export", "-o", path("all")});
  for (const char* command : {"merge", "import"}) {
    models({"reset", "--all", "--bus"});
    models({command, path("all")});
    EXPECT_EQ(saved_files(), before);
  }
  const Document one = Document::parse(models({"export", "sharpen"}));
  EXPECT_EQ(one.at("codelets").size(), 1);
  EXPECT_THAT(one.at("bus"), testing::IsEmpty());
}

TEST_F(ModelsOfTwoDevices, CsvHasARowForEachEntry) {
  models({"export", "-o", path("all.CSV")});
  const std::string csv = read_text(path("all.CSV"));
  EXPECT_THAT(csv, testing::StartsWith("name,signature,shapes,"));
  EXPECT_EQ(occurrences(csv, "\r\n"), 14);
  EXPECT_THAT(csv, testing::EndsWith(R"("sharpen","Matrix<float>","[8x8]","",64,"elements",,,)"
                                     R"("cpu","some cpu","",0,0,5,5.000,5.000,0.354,true,0,,,)"
                                     "\r\n"));
}

TEST_F(ModelsOfTwoDevices, MergingWhatIsThereChangesNothing) {
  const auto before = saved_files();
  EXPECT_THAT(models({"merge", sampling_dir(), path("seed.json"), saved_file("blur")}),
              Mentions("blur: 0 of 12 entries", "the bus: 0 of 1 entry"));
  EXPECT_EQ(saved_files(), before);
}

TEST_F(ModelsTool, MergeCountsEachSampleOnce) {
  const auto source = [&](const char* name, double first, std::size_t count) {
    std::vector<double> timings(count);
    std::iota(timings.begin(), timings.end(), first);
    return export_file(name, {{"blur", {square("cpu", 8, 0, {{"time_us", series(timings)}})}}});
  };
  const auto samples_after = [&](const Arguments& words) {
    models(words);
    return shown("blur").at(0).at("samples");
  };
  const Arguments both{"merge", source("a", 100, 16), source("b", 200, 16), path("a")};
  EXPECT_EQ(samples_after(both), 32);
  EXPECT_EQ(samples_after(both), 32);
  EXPECT_EQ(samples_after({"merge", source("b", 200, 19)}), 35);
  EXPECT_EQ(samples_after({"merge", source("c", 300, 2)}), 37);
  EXPECT_EQ(samples_after({"merge", path("b"), path("c")}), 37);
  EXPECT_EQ(samples_after({"merge", source("d", 400, 50)}), 87);
  EXPECT_EQ(samples_after({"merge", path("a"), path("b"), path("c")}), 87);
}

TEST_F(ModelsTool, MergeNamesBadFilesAndTakesTheOthers) {
  const std::string good = export_file("good.json", {{"blur", {square("cpu", 8, 5)}}});
  EXPECT_THAT(refused({"merge", file("cut.json", "{"), path("absent"), file("a.b", "45\n"), good}),
              Mentions("cut.json: it is not valid JSON", "absent: there is no such file",
                       "`yoke models import`", "3 files could not be merged"));
  EXPECT_EQ(shown("blur").size(), 1);
}

TEST_F(ModelsTool, CommandsSayWhenTheyCannotSave) {
  const std::string source = export_file("good.json", {{"blur", {square("cpu", 8, 5)}}});
  EXPECT_THAT(refused({"merge", source}, 1, {{"YOKE_SAMPLING_DIR", source + "/below"}}),
              Mentions("Not a directory", "1 file could not be merged"));
}

TEST_F(ModelsTool, ShowsKeysSizeClassesAndEnergies) {
  const Document no_shapes = Document::array();
  seed(
      {{"solve",
        {square("cpu", 0, 10, {{"shapes", no_shapes}, {"key", {4, 25}}, {"codelet_version", 3}}),
         square("cpu", 0, 40, {{"shapes", no_shapes}, {"key", {4, 100}}, {"codelet_version", 3}})}},
       {"heat",
        {square("cpu", 0, 7,
                {{"shapes", no_shapes}, {"about", {{"size", 4096}, {"unit", "elements"}}}}),
         square("cuda", 8, 0, {{"time_us", series({})}, {"energy_uj", series({2500})}})}}});
  EXPECT_THAT(models({"show", "solve"}), ContainsRegex("key 4, 25 .*key 4, 100 "));
  EXPECT_EQ(shown("solve").at(0).at("codelet_version"), 3);
  EXPECT_THAT(models({"show", "solve", "--at", "4,50"}), Mentions("20.00 us"));
  EXPECT_THAT(refused({"show", "solve", "--at", "4,5,6"}), Mentions("a key, such as 4,100"));

  EXPECT_THAT(models({"show", "heat"}),
              ContainsRegex("8x8 +cuda +0 +0 +- +- +- +2.500 mJ .*about 4096 elements"));
  EXPECT_EQ(shown("heat").at(0).at("mean_us"), nullptr);
  EXPECT_EQ(shown("heat").at(0).at("mean_uj"), 2500);
  models({"plot", "heat", "-o", path("heat.svg")});
  EXPECT_THAT(read_text(path("heat.svg")), Mentions("time of a task", "energy of a task"));
}

TEST_F(ModelsTool, PlotsOddModels) {
  Documents crowd;
  for (int i = 1; i <= 300; ++i) crowd.push_back(square("cuda", i, i, {{"variant", i % 12}}));
  seed({{"<b>&\x01", {square("cpu", 8, 5, {{"hardware", "</text>"}})}},
        {"empty", {square("cpu", 0, 5)}},
        {"vast",
         {square("cpu", 1, 1, {{"flops", 1e-300}}), square("cpu", 2, 1e14, {{"flops", 1e308}})}},
        {"crowd", crowd}});
  const auto plot = [&](const std::string& name) {
    models({"plot", name, "-o", path("odd.svg")});
    const std::string svg = read_text(path("odd.svg"));
    EXPECT_THAT(svg, Not(ContainsRegex("nan|inf")));
    EXPECT_EQ(occurrences(svg, "<text"), occurrences(svg, "</text>"));
    return svg;
  };
  EXPECT_THAT(plot("<b>&\x01"), Mentions(R"(<title>&#60;b&#62;&#38;\x01</title>)"));
  EXPECT_THAT(plot("empty"), Mentions("Not drawn", "1 of 1"));
  EXPECT_EQ(occurrences(plot("vast"), "class='point'"), 2);
  EXPECT_EQ(occurrences(plot("crowd"), "class='point'"), 300);
}

TEST_F(ModelsTool, NamesStayTextInASpreadsheet) {
  const Arguments guarded{"=1+1", "+a",  "-a",   "@sum",  " =a",        "\ta",  "\ra", "007",
                          "1e5",  "50%", "TRUE", "sept2", "2024-01-02", "3 pm", "'a",  "#N/A"};
  const Arguments plain{"gemm", "2d_stencil", "e5", "may", "a,b\nc", "é"};
  std::map<std::string, Documents> codelets{{"say \"a\"\x1b", {square("cpu", 8, 5)}}};
  for (const auto& name : guarded) codelets[name] = {square("cpu", 8, 5)};
  for (const auto& name : plain) codelets[name] = {square("cpu", 8, 5)};
  seed(codelets);
  const std::string csv = models({"export", "--csv"});
  for (const auto& name : guarded) EXPECT_THAT(csv, Mentions("\r\n\"'" + name + "\","));
  for (const auto& name : plain) EXPECT_THAT(csv, Mentions("\r\n\"" + name + "\","));
  EXPECT_THAT(csv, Mentions(R"("say ""a""\x1b",)"));
  EXPECT_THAT(csv, testing::StartsWith("\xef\xbb\xbfname,"));
}

TEST_F(ModelsTool, NamesStayTextOnTheCommandLine) {
  const Documents entries{square("cpu", 8, 5)};
  seed({{"[a,b]", entries}, {"--all", entries}, {"list", entries}, {"a", entries}, {"b", entries}});
  models({"reset", "[a,b]", "list", "--", "--all"});
  EXPECT_THAT(models({"list"}), ContainsRegex("devices\na +1 +5 +cpu\nb +1 +5 +cpu\n$"));
}

}  // namespace
}  // namespace test
