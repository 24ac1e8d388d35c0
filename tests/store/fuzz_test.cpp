// Each reader refuses a mutated file in its own words, or gives something that can be saved. For a
// longer run with other seeds: --gtest_filter='Fuzz.*' --gtest_shuffle --gtest_repeat=100
#include <random>

#include "perfmodels/starpu/bus_tables.hpp"
#include "perfmodels/starpu/model_file.hpp"
#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

void mutate(std::string& text, std::mt19937& random) {
  static const std::vector<std::string> scraps{"",
                                               "-",
                                               "0",
                                               "-0",
                                               "9",
                                               "0.5",
                                               "1e15",
                                               "1e300",
                                               "1e999",
                                               "1e-999",
                                               "nan",
                                               "inf",
                                               "null",
                                               "true",
                                               "[",
                                               "}",
                                               "[]",
                                               "{}",
                                               "\"",
                                               "\\",
                                               ",",
                                               "\n",
                                               " ",
                                               "#",
                                               "\xff",
                                               "\\ud800",
                                               {"\0", 1},
                                               "4294967296",
                                               "123456789012345.678",
                                               "9223372036854775807",
                                               "18446744073709551615"};
  const std::size_t at = random() % (text.size() + 1);
  const std::string& scrap = scraps[random() % scraps.size()];
  const std::size_t length = random() % 40;
  switch (random() % 6) {
    case 0:
      text.insert(at, text.substr(random() % (text.size() + 1), length));
      break;
    case 1:
      text.erase(at, length);
      break;
    case 2:
      text.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 3:
      text.replace(at, length % 3, scrap);
      break;
    default:  // A whole number goes, so that the syntax often survives.
      const std::size_t first = std::min(text.find_first_of("0123456789", at), text.size());
      text.replace(first, text.find_first_not_of("0123456789.e+", first) - first, scrap);
  }
}

/// `read` gives what it made of a text. The message of each refusal starts with `prefix`.
template <class Read>
void fuzz(const std::string& original, const char* prefix, const Read& read) {
  constexpr unsigned kRounds = 1000;
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
  std::mt19937 random(static_cast<unsigned>(seed));
  unsigned refused = 0;
  for (unsigned round = 0; round < kRounds; ++round) {
    std::string text = original;
    for (unsigned i = 0; i <= round % 3; ++i) mutate(text, random);
    SCOPED_TRACE(text);
    std::optional<decltype(read(text))> record;
    try {
      record = read(text);
    } catch (const DamagedFile& error) {
      ASSERT_THAT(error.what(), StartsWith(prefix));
    } catch (const ForeignFile& error) {
      ASSERT_THAT(error.what(), HasSubstr("version"));
    }
    if (record) {
      const std::string saved = encode(*record);
      ASSERT_EQ(encode(decoded<decltype(read(text))>(saved)), saved);
    } else {
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 50);
  EXPECT_LT(refused, kRounds - kRounds / 50);
}

TEST(Fuzz, CodeletFiles) { fuzz(full_text(), "", decoded<CodeletRecord>); }

TEST(Fuzz, BusFiles) { fuzz(encode(one_link()), "", decoded<BusRecord>); }

TEST(Fuzz, Exports) {
  fuzz(encode(Collection{{one_sample(), decoded<CodeletRecord>(full_text())}, one_link()}), "",
       decoded<Collection>);
}

TEST(Fuzz, StarpuModels) {
  for (const int version : {44, 45}) {
    fuzz(starpu_model(version), "line ", [&](const std::string& text) {
      const Quantity quantity = version == 44 ? Quantity::energy : Quantity::time;
      return starpu::read_model_file(text, {"scale", "far"}, quantity).record;
    });
  }
}

BusRecord bus_from(std::string_view config, std::string_view table) {
  const auto links = starpu::read_host_links(table, starpu::read_cuda_count(config));
  const std::vector<double> latencies(links.to_gpu.size(), 10);
  return starpu::bus_of("far", links, {latencies, latencies});
}

TEST(Fuzz, StarpuConfigs) {
  fuzz(kStarpuConfig, "line ",
       [](const std::string& text) { return bus_from(text, kStarpuBandwidths); });
}

TEST(Fuzz, StarpuTables) {
  fuzz(kStarpuBandwidths, "line ",
       [](const std::string& text) { return bus_from(kStarpuConfig, text); });
}

}  // namespace
}  // namespace yoke::perf
