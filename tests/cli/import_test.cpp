// `yoke models import`, on small files in StarPU's format.
#include <sys/stat.h>

#include <yoke/yoke.hpp>

#include "tests/cli/models.hpp"

namespace test {
namespace {

/// A core and CUDA device 1, on three 960 x 960 floats. The core has a row of unknown shapes too.
std::string starpu_model(int version = 45) {
  const std::string fits =
      std::string("# fits\n0 0 0 0 nan nan 0 0 0\nnan -nan nan\n") + (version == 45 ? "0\n" : "");
  return std::to_string(version) + "\n2\n\n1\n0\n0\n1\n1\n2\n" + fits +
         "24c84a50 11059200 1.8e9 2.468e4 100 0 0 40\n"
         "0badf00d 3000 0 12,5 1 0 0 7\r\n"
         "1\n1\n1\n1\n1\n1\n" +
         fits + "24c84a50 11059200 1.8e9 432.12345 10 0 0 900\n";
}

class ModelsImport : public ModelsTool {
 protected:
  void write_sampling_directory() const {
    file("home/README", "Not a model.");
    file("home/sampling/codelets/45/gemm.north", starpu_model());
    file("home/sampling/codelets/44/gemm.south", starpu_model(44));
    file("home/sampling/debug/gemm.north", "Not a model.");
    file("home/sampling/bus/north.affinity", "Not a table.");
    file("home/sampling/bus/north.config", "8 # CPUs\n1 # Number of CUDA devices\n");
    file("home/sampling/bus/north.bandwidth", "0 5000 nan\n4000 0 nan\nnan nan nan\n");
    file("home/sampling/bus/north.latency", "0 9 nan\n11 0 nan\nnan nan nan\n");
  }
};

TEST_F(ModelsImport, NamesAModelByItsSymbolAndKeepsItsMachine) {
  for (const int version : {44, 45}) {
    models({"import", file("gemm.north", starpu_model(version))});
    const std::string table = models({"show", "gemm"});
    EXPECT_THAT(table, Mentions("imported from north", "960x960, 960x960, 960x960", "24.68 ms",
                                "432.1 us", "north cuda1", "2.9 KiB of operands", "12.50 us"));
    EXPECT_THAT(table, testing::Not(testing::ContainsRegex("24c84a50|badf00d")));
    const Document on_gpu = shown("gemm").at(1);
    EXPECT_EQ(on_gpu.at("machine"), "north");
    EXPECT_EQ(on_gpu.at("samples"), 900);
    EXPECT_EQ(on_gpu.at("mean_us"), 432.123);
    EXPECT_EQ(on_gpu.at("bytes"), 11059200);
    models({"reset", "gemm"});
  }
}

TEST_F(ModelsImport, ReadsASamplingDirectoryAtAnyLevel) {
  write_sampling_directory();
  for (const auto& [level, entries] : std::map<std::string, std::size_t>{
           {"", 6}, {"sampling/", 6}, {"sampling/codelets", 6}, {"sampling/codelets/45", 3}}) {
    models({"import", path("home/" + level)});
    EXPECT_EQ(shown("gemm").size(), entries) << level;
    models({"reset", "--all"});
  }
  for (const char* level : {"home", "home/sampling/bus", "home/sampling/bus/north.latency"}) {
    models({"reset", "--bus"});
    models({"import", path(level)});
    EXPECT_THAT(models({"show", "--bus"}),
                testing::ContainsRegex("from cuda +pinned +11.0 us +4.0 GB/s +north cuda0.*"
                                       "to cuda +pinned +9.00 us +5.0 GB/s"));
  }
}

TEST_F(ModelsImport, TwiceChangesNothing) {
  write_sampling_directory();
  const Arguments words{"import", path("home"), "--adopt"};
  const Variables one_gpu{{"YOKE_SIM_GPUS", "1"}};
  models(words, one_gpu);
  const auto before = saved_files();
  EXPECT_THAT(models(words, one_gpu), Mentions("gemm: 0 of 12", "the bus: 0 of 2"));
  EXPECT_EQ(saved_files(), before);
}

TEST_F(ModelsImport, NamesACorruptFileWithItsLineAndTakesTheOthers) {
  write_sampling_directory();
  std::string corrupt = starpu_model();
  file("home/sampling/codelets/45/bad.north", corrupt.replace(corrupt.find("12,5"), 4, "soon"));
  file("home/sampling/bus/north.latency", "# to\n0 9\n11\n");
  EXPECT_THAT(refused({"import", path("home")}),
              Mentions("bad.north: line 15: \"soon\"", "north.latency: line 3",
                       "2 files could not be imported"));
  EXPECT_THAT(models({"list"}), testing::ContainsRegex("from\ngemm +6 .* north, south\n$"));
}

TEST_F(ModelsImport, WarnsOfWhatIsOdd) {
  const std::string understated = starpu_model().replace(3, 1, "1");
  EXPECT_THAT(models({"import", file("gemm.north", understated)}),
              Mentions("warning", "declares 1 combination and holds 2"));
}

TEST_F(ModelsImport, RefusesWhatCannotBeAModel) {
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  std::filesystem::resize_file(file("huge", ""), (16U << 20U) + 1);
  std::filesystem::create_directory(path("bare"));
  EXPECT_THAT(refused({"import", path("pipe"), path("huge"), path("bare"), path("absent"),
                       file("old.north", "42\n")}),
              Mentions("pipe: it is not a regular file", "huge: it is larger than 16.0 MiB",
                       "bare: it holds no model files", "absent: there is no such file",
                       "old.north: line 1: it has version 42"));
}

TEST_F(ModelsImport, JoinsEnergiesToTimesUnderAName) {
  models({"import", file("gemm.north", starpu_model())});
  models({"import", file("joules.north", starpu_model()), "--energy", "--name", "gemm"});
  const Document entry = shown("gemm").at(2);
  EXPECT_EQ(entry.at("mean_us"), 12.5);
  EXPECT_EQ(entry.at("mean_uj"), 12.5e6);
  EXPECT_THAT(refused({"import", path("gemm.north"), path("joules.north"), "--name", "both"}),
              Mentions("--name is for one model"));
}

TEST_F(ModelsImport, AdoptsForThisMachineOnlyWhenAsked) {
  const Variables one_gpu{{"YOKE_SIM_GPUS", "1"}};
  const auto adopted = [] {
    std::map<std::string, double> means;
    for (const Document& entry : shown("gemm")) {
      const bool is_here = !entry.at("hardware").get<std::string>().starts_with("north");
      if (is_here && entry.contains("flops")) means[entry.at("device")] = entry.at("mean_us");
    }
    return means;
  };
  models({"import", file("gemm.north", starpu_model())}, one_gpu);
  EXPECT_THAT(adopted(), testing::IsEmpty());
  models({"import", path("gemm.north"), "--adopt"}, one_gpu);
  EXPECT_THAT(adopted(),
              testing::ElementsAre(testing::Pair("cpu", 24680), testing::Pair("sim", 432.123)));
}

TEST_F(ModelsImport, ARunStartsFromWhatWasAdopted) {
  using Tile = yoke::Matrix<float>;
  const auto gemm = yoke::Codelet<Tile, Tile, Tile>("gemm").cpu([](Tile, Tile, Tile) {}).version(3);
  {
    yoke::Runtime rt({.cpus = 1, .gpus = 0});
    const auto tile = rt.create<Tile>(1, 1);
    static_cast<void>(tile.modify());
    rt.submit(gemm, tile, tile, tile);
  }
  const auto predict = [&](std::size_t n) {
    yoke::Runtime rt({.cpus = 1, .gpus = 0});
    const auto tile = rt.create<Tile>(n, n);
    return rt.predict(gemm, tile, tile, tile).at(0);
  };
  models({"import", file("gemm.north", starpu_model())});
  EXPECT_FALSE(predict(960).seconds);
  models({"import", path("gemm.north"), "--adopt"}, {{"YOKE_GPUS", "0"}});
  EXPECT_THAT(predict(960).seconds, testing::Optional(testing::DoubleEq(0.02468)));
  EXPECT_TRUE(predict(1000).fitted);
}

TEST_F(ModelsImport, AdoptingAnExportLeavesThisMachinesTimingsAlone) {
  const Variables no_gpu{{"YOKE_GPUS", "0"}};
  models({"import", "--adopt", export_file("a", {{"blur", {square("cpu", 8, 5)}}})}, no_gpu);
  models({"import", "--adopt", export_file("b", {{"blur", {square("cpu", 8, 50)}}})}, no_gpu);
  const Document entries = shown("blur");
  ASSERT_EQ(entries.size(), 2);
  for (const Document& entry : entries) {
    EXPECT_EQ(entry.at("samples"), entry.at("hardware") == "some cpu" ? 10 : 5);
  }
}

}  // namespace
}  // namespace test
