#include <array>
#include <bit>
#include <clocale>
#include <cstdio>
#include <locale>
#include <sstream>

#include "perfmodels/starpu/model_file.hpp"
#include "tests/store/child.hpp"
#include "tests/store/samples.hpp"

namespace yoke::perf {
namespace {

/// The LC_NUMERIC file of a glibc locale that groups digits with dots, so that none need be
/// installed: a magic number, a count, each field's offset, and the fields.
std::string numeric_locale_file(const std::string& point, char32_t wide_point) {
  const auto word = [](std::size_t value) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(value));
    return std::string(bytes.begin(), bytes.end());
  };
  constexpr std::size_t kFieldBytes = 8;
  const std::array<std::string, 6> fields{point, ".", "\3", word(wide_point), word('.'), "UTF-8"};
  std::string head = word(0x20031114) + word(fields.size());
  std::string body;
  for (const std::string& field : fields) {
    head += word(4 * (2 + fields.size()) + body.size());
    body += field + std::string(kFieldBytes - field.size(), '\0');
  }
  return head + body;
}

class DecimalComma : public std::numpunct<char> {
 protected:
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

/// Reads and writes every kind of file, and gives the names and the contents.
std::string files_made() {
  const test::TemporaryDirectory root;
  Store store(root.path());
  const auto imported = starpu::read_model_file(starpu_model(), {"scale", "host"}, Quantity::time);
  for (int i = 0; i < 2; ++i) {
    store.add({{decoded<CodeletRecord>(full_text()), imported.record}, one_link()});
  }
  std::string all = encode(Collection{store.load_codelets(), store.load_bus()});
  for (const fs::path& file : store.files().codelet_files()) {
    all += file.filename().native() + read_text(file);
  }
  // An origin's time and place differ from one directory to the next.
  constexpr std::string_view kOrigins = R"("origins":[[)";
  for (auto at = all.find(kOrigins); at != std::string::npos; at = all.find(kOrigins, at)) {
    at += kOrigins.size();
    all.erase(at, all.rfind(',', all.find(']', at)) - at);
  }
  return all;
}

void expect_same_files_with(const std::string& point, char32_t wide_point) {
  const std::string usual = files_made();
  write_text(sampling_dir() / "odd/LC_NUMERIC", numeric_locale_file(point, wide_point));
  test::Child abroad([&] {
    const test::ScopedVariable locales("LOCPATH", sampling_dir().c_str());
    std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread.
    ASSERT_NE(std::setlocale(LC_NUMERIC, "odd"), nullptr);
    ASSERT_EQ((std::ostringstream() << 1234.5).str(), "1.234,5");
    EXPECT_EQ(files_made(), usual);
    std::array<char, 16> printed{};
    static_cast<void>(std::snprintf(printed.data(), printed.size(), "%.1f", 0.5));
    EXPECT_EQ(printed.data(), fmt::format("0{}5", point));
  });
  EXPECT_TRUE(abroad.succeeds());
}

TEST(Locale, WithADecimalCommaChangesNothing) { expect_same_files_with(",", U','); }

TEST(Locale, WithADecimalPointOfTwoBytesChangesNothing) {
  expect_same_files_with("\u066b", U'\u066b');
}

}  // namespace
}  // namespace yoke::perf
