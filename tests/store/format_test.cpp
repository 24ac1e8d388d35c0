#include <limits>
#include <nlohmann/json.hpp>

#include "perfmodels/codelet_model.hpp"
#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

void expect_damaged(const std::string& text, const char* cause) {
  EXPECT_THAT([&] { decoded<Collection>(text); }, ThrowsMessage<DamagedFile>(HasSubstr(cause)));
}

TEST(Format, OpensVersion1ForGood) {
  const CodeletRecord record = version_1().read_codelet("axpy");
  ASSERT_EQ(record.entries.size(), 2);
  const char* const signature = "Matrix<double>, Scalar<double const>, int";
  EXPECT_EQ(record.entries.at({signature, {{{64, 32}, {}}}, {"cpu", "Example CPU"}, 0}).time_us,
            (Series{120, {10.5, 11, 12.25}, false}));
  EXPECT_EQ(record.entries.at({signature, {{{64, 32}, {}}}, {"cuda", "Example GPU"}, 1}).time_us,
            (Series{1, {900}, true}));
  const LinkRecord link = version_1().read_bus().at({{"cuda", "Example GPU"}, false, true});
  EXPECT_EQ(link.latency_us, (Series{2, {4}, false}));
  EXPECT_EQ(link.us_per_mb, (Series{3, {20, 21}, false}));
  EXPECT_EQ(encode(record), read_text(version_1().codelet_path("axpy")));
  EXPECT_EQ(encode(version_1().read_bus()), read_text(version_1().bus_path()));
}

TEST(Format, OpensEveryOptionalFieldOfVersion1ForGood) {
  const char* const signature = "Vector<float>, int";
  const Workload imported{.shapes = {{1000}}, .footprint = Footprint{0xe40d1b6c, 4000}};
  const Workload size_class{.about = Size{4096, Unit::elements}};
  const Workload keyed{.key = {1000, -2}, .flops = 2e6};
  const std::map<EntryKey, Entry> expected{
      {{"", imported, {"cuda", "faraway cuda0"}, 0, 0, "faraway"}, {{5000, {7.5}, false, 0.25}}},
      {{signature, size_class, {"cpu", "Example CPU"}, 0, 3}, {{1, {1.125}, false}}},
      {{signature, keyed, {"cuda", "Example GPU"}, 1, 3},
       {{9, {20, 21}, false}, {2, {1500, 1600.5}, false}}}};
  const auto record = decoded<CodeletRecord>(full_text());
  EXPECT_EQ(record.name, kFullName);
  EXPECT_EQ(record.entries, expected);
  const EntryKey shunned{
      signature, {.about = Size{2097152, Unit::flops}}, {"cuda", "Example GPU"}, 1, 3};
  EXPECT_THAT(record.standings, ElementsAre(std::pair(shunned, Standing{1234.5, 2, 0.25})));
  EXPECT_EQ(encode(record), full_text());
}

TEST(Format, AnExportHasMeansAndReadsBack) {
  const std::string text = R"({"format":"yoke-export","version":1,"codelets":[
{"name":"scale","entries":[
{"device":"cpu","hardware":"any","mean_us":2.5,"samples":1,"shapes":[[8]],)"
                           R"("signature":"Vector<float>",)"
                           R"("time_us":{"cold":false,"recent":[2.5],"samples":1},"variant":0}
]}
],"bus":[
{"device":"cuda","hardware":"GPU","host":"CPU",)"
                           R"("latency_us":{"cold":false,"recent":[4.5],"samples":1},)"
                           R"("pinned":true,"to_gpu":true,)"
                           R"("us_per_mb":{"cold":false,"recent":[40.0],"samples":1}}
]}
)";
  EXPECT_EQ(encode(Collection{{one_sample()}, one_link()}), text);
  EXPECT_EQ(encode(decoded<Collection>(text)), text);
  EXPECT_EQ(encode(decoded<Collection>(full_text()).codelets.at(0)), full_text());
  EXPECT_EQ(encode(decoded<Collection>(encode(one_link())).bus), encode(one_link()));
}

TEST(Format, AnExportsMeanIsThatOfTheTimesThatItLists) {
  const Entry entry{{3, {std::numeric_limits<double>::quiet_NaN(), 2, 3}, false}};
  EXPECT_THAT(encode(Collection{{{"scale", {{key_of(), entry}}}}, {}}),
              HasSubstr(R"("mean_us":2.5,)"));
}

// NOLINTNEXTLINE(misc-no-recursion)
nlohmann::ordered_json with_keys_reversed(nlohmann::ordered_json value) {
  if (!value.is_structured()) return value;
  for (auto& item : value) item = with_keys_reversed(item);
  if (value.is_array()) return value;
  nlohmann::ordered_json reversed;
  for (auto item = value.rbegin(); item != value.rend(); ++item) reversed[item.key()] = *item;
  return reversed;
}

TEST(Format, AnEditedFileReadsTheSame) {
  const auto full = decoded<CodeletRecord>(full_text());
  for (const std::string& text :
       {full_text(), encode(one_link()), encode(Collection{{full}, one_link()})}) {
    std::string from_windows = "\xef\xbb\xbf";
    for (const char c : text) from_windows += c == '\n' ? "\r\n" : std::string(1, c);
    const auto document = nlohmann::ordered_json::parse(text);
    for (const std::string& edited :
         {from_windows, document.dump(), document.dump(1, '\t', true),
          with_keys_reversed(document).dump(4), replaced(text, ":1,", R"(:1.0,"note":[],)"),
          replaced(text, R"("samples":)", R"("\u0073amples" : )")}) {
      EXPECT_EQ(encode(decoded<Collection>(edited)), encode(decoded<Collection>(text))) << edited;
    }
  }
  EXPECT_EQ(decoded<CodeletRecord>(replaced(full_text(), ":5000", ":5e3")).entries, full.entries);
}

TEST(Format, NamesWhatIsWrong) {
  const auto with = [](const char* part, const char* by) {
    return replaced(full_text(), part, by);
  };
  expect_damaged(with(R"({"about")", "{about"), "not valid JSON at line 3, column 2");
  expect_damaged(full_text() + '\0' + full_text(), "not valid JSON at line 8");
  expect_damaged(with("1.125", "-1"), R"(in entry 2, "recent" is not a number from 0 to 1e+15)");
  expect_damaged(with("1.125", "1e999"), "out of range");
  expect_damaged(with("[[1000]]", "[[0.5]]"), R"(in entry 1, "shapes" is not a whole number)");
  expect_damaged(with(":5000", ":9223372036854775808"), R"("samples" is not a whole number)");
  expect_damaged(with(R"("retries")", R"("tries")"), R"(in standing 1, "retries" is missing)");
  expect_damaged(with("elements", "acres"), R"("unit" is not elements, key, flops or bytes)");
  expect_damaged(with("233", "256"), R"("name_bytes" is not a whole number from 0 to 255)");
  expect_damaged(with(":1,", R"(:"1",)"), R"("version" is not a number)");
  expect_damaged("[]", R"("version" is missing)");
  expect_damaged("\xff\xfe{", "UTF-16");
}

TEST(Format, NestsSixteenLevelsDeepAndNoMore) {
  const auto nested = [](std::size_t levels) {
    return replaced(full_text(), "{",
                    fmt::format(R"({{"a":"\"[[[\\","b":{}{},)", std::string(levels - 1, '['),
                                std::string(levels - 1, ']')));
  };
  EXPECT_EQ(encode(decoded<CodeletRecord>(nested(16))), full_text());
  expect_damaged(nested(17), "nested too deeply");
}

TEST(Format, RefusesWhatWouldFillMemory) {
  const auto with_objects = [](std::size_t count) {
    std::string objects = "{}";
    for (std::size_t i = 1; i < count; ++i) objects += ",{}";
    return replaced(full_text(), R"("entries")", R"("more":[)" + objects + R"(],"entries")");
  };
  EXPECT_EQ(encode(decoded<CodeletRecord>(with_objects(1000))), full_text());
  expect_damaged(with_objects(300'000), "over 262144 values");
  expect_damaged(full_text() + std::string(5'000'000, '\n') + "?", "over 4 MiB with no key");
  expect_damaged(read_text(DATA_PATH "/trace-v2/cholesky.json"), "it is a trace");
}

TEST(Format, TheLimitOnValuesIsForEachEntry) {
  CodeletRecord record{"wide", {}};
  for (unsigned variant = 0; variant < 2; ++variant) {
    EntryKey key = key_of();
    key.work.shapes.assign(CodeletModel::kMostOperandsInAll, {1, 2, 3, 4});
    key.variant = variant;
    record.entries[key] = timed();
  }
  EXPECT_TRUE(decoded<Collection>(encode(Collection{{record}, {}})).codelets.at(0).entries ==
              record.entries);
}

TEST(Format, WritesNothingThatItWouldRefuse) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const double wild : {kNan, kInfinity, -kInfinity, -1.0, 1e300}) {
    EntryKey key = key_of();
    key.work.flops = wild;
    key.work.about = {wild, Unit::flops};
    const Entry entry{{2, {wild, 2.5}, false}, {1, {1}, false, wild}};
    const auto record = decoded<CodeletRecord>(
        encode(CodeletRecord{"scale", {{key, entry}}, {{key, {wild, 1, wild}}}}));
    const std::vector<double>& recent = record.entries.begin()->second.time_us.recent;
    EXPECT_EQ(recent.size(), std::isfinite(wild) ? 2 : 1);
    EXPECT_EQ(recent.back(), 2.5);
  }
}

}  // namespace
}  // namespace yoke::perf
