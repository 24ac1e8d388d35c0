#include "perfmodels/store/json_document.hpp"

#include <fmt/format.h>
#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <vector>

#include "perfmodels/store/format.hpp"

namespace yoke::perf {
namespace {

using nlohmann::json;

constexpr std::size_t kMostNesting = 16;
/// Held at once. The largest entry that a run saves, of 32,768 blocks, has fewer.
constexpr std::size_t kMostValues = std::size_t{1} << 18U;

/// The parser copes with a locale's decimal point only if that is one byte. Until the end of the
/// scope, this thread has such a locale.
class OneBytePoint {
 public:
  OneBytePoint() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it races only with setlocale, as the parser does.
    if (std::string_view(::nl_langinfo(RADIXCHAR)).size() == 1) return;
    static auto* const plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = ::uselocale(plain);
  }
  OneBytePoint(const OneBytePoint&) = delete;
  OneBytePoint& operator=(const OneBytePoint&) = delete;
  ~OneBytePoint() {
    if (before_ != nullptr) ::uselocale(before_);
  }

 private:
  locale_t before_ = nullptr;
};

/// Builds the document from the parser's calls. The parser's own hook for leaving values out takes
/// quadratic time.
class DocumentBuilder final : public json::json_sax_t {
 public:
  DocumentBuilder(std::string_view text, const ItemVisitor& visit, json& document)
      : text_(text), visit_(visit), document_(document) {}

  [[nodiscard]] DamagedFile invalid_at(std::size_t byte) const {
    const std::string_view good = text_.substr(0, byte);
    return DamagedFile{fmt::format("it is not valid JSON at line {}, column {}",
                                   1 + std::ranges::count(good, '\n'),
                                   good.substr(good.rfind('\n') + 1).size() + 1)};
  }

  bool null() override { return add_plain(nullptr); }
  bool boolean(bool value) override { return add_plain(value); }
  bool number_integer(std::int64_t value) override { return add_plain(value); }
  bool number_unsigned(std::uint64_t value) override { return add_plain(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add_plain(value); }
  bool string(std::string& text) override { return add_plain(text); }
  bool binary(json::binary_t& /*bytes*/) override { return true; }
  bool key(std::string& name) override {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(json::object(), {}); }
  bool start_array(std::size_t /*size*/) override {
    return open(json::array(), starts_long_list() ? key_ : std::string());
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return end_value();
  }
  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    if (error.id == kNumberOverflow) throw DamagedFile("it holds a number that is out of range");
    throw invalid_at(std::max<std::size_t>(byte, 1) - 1);
  }

 private:
  struct Open {
    json* value;
    std::string long_list;  ///< Its name, if its items go to the visitor.
    std::size_t values_before;
  };

  [[nodiscard]] bool starts_long_list() const {
    if (open_.empty() || !open_.back().value->is_object()) return false;
    const bool is_of_codelet = key_ == "entries" || key_ == "standings";
    if (open_.size() == 1) return is_of_codelet || key_ == "codelets" || key_ == "bus";
    return is_of_codelet && open_.size() == 3 && open_[1].long_list == "codelets";
  }

  json& add(json value) {
    if (++values_ > kMostValues) {
      throw DamagedFile(
          fmt::format("it holds over {} values in one entry, or outside any", kMostValues));
    }
    if (open_.empty()) return document_ = std::move(value);
    json& parent = *open_.back().value;
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    return parent[key_] = std::move(value);
  }

  bool add_plain(json value) {
    add(std::move(value));
    return end_value();
  }

  bool open(json empty, std::string long_list) {
    if (open_.size() == kMostNesting) throw DamagedFile("it is nested too deeply");
    json& value = add(std::move(empty));
    open_.push_back({&value, std::move(long_list), values_});
    return true;
  }

  bool end_value() {
    if (open_.empty() || open_.back().long_list.empty()) return true;
    const Open& list = open_.back();
    visit_(list.long_list, open_.size() > 2, list.value->back());
    list.value->clear();
    values_ = list.values_before;
    return true;
  }

  std::string_view text_;
  const ItemVisitor& visit_;
  json& document_;
  std::vector<Open> open_;
  std::string key_;
  std::size_t values_ = 0;
};

/// The parser keeps all that it has read since the last string or number, and an error copies that
/// many times over.
void check_stretches(std::string_view text) {
  constexpr std::size_t kMostMebibytes = 4;
  constexpr std::size_t kMostBytes = kMostMebibytes << 20U;
  for (std::size_t at = 0; text.size() - at > kMostBytes;) {
    const std::size_t last_quote = text.substr(at + 1, kMostBytes).rfind('"');
    if (last_quote == std::string_view::npos) {
      throw DamagedFile(fmt::format("it goes on for over {} MiB with no key", kMostMebibytes));
    }
    at += last_quote + 1;
  }
}

}  // namespace

json parse_document(std::string_view text, const ItemVisitor& visit) {
  if (text.empty()) throw DamagedFile("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw DamagedFile("it is in UTF-16, and must be saved as UTF-8");
  }
  json document;
  DocumentBuilder builder(text, visit, document);
  // The parser would take it for the end, and the next save would drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw builder.invalid_at(zero);
  }
  check_stretches(text);
  const OneBytePoint point;
  json::sax_parse(text, &builder);
  return document;
}

json parse_head(std::string_view text) {
  constexpr std::size_t kHeadBytes = 256;
  const std::string_view head = text.substr(0, kHeadBytes);
  const ItemVisitor skip = [](std::string_view, bool, const json&) {};
  json document;
  DocumentBuilder builder(head, skip, document);
  const OneBytePoint point;
  try {
    json::sax_parse(head, &builder);
  } catch (const DamagedFile&) {  // NOLINT(bugprone-empty-catch): a head is seldom whole.
  }
  return document;
}

}  // namespace yoke::perf
