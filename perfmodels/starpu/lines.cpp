#include "perfmodels/starpu/lines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "perfmodels/store/format.hpp"
#include "support/text.hpp"

namespace yoke::perf::starpu {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";

std::string quote(std::string_view word) {
  return fmt::format("\"{}\"", printable(word.substr(0, 40)));
}

}  // namespace

Lines::Lines(std::string_view text) : rest_(text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  skip_comments();
}

std::string_view Lines::take_line() {
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++taken_;
  return line;
}

void Lines::skip_comments() {
  while (!rest_.empty()) {
    const std::size_t first = rest_.find_first_not_of(kBlanks);
    if (first != std::string_view::npos && rest_[first] != '#' && rest_[first] != '\n') return;
    take_line();
  }
}

Words Lines::next(std::string_view what) {
  constexpr std::size_t kMostWords = 4096;
  if (at_end()) refuse(fmt::format("the file ends before {}", what));
  std::string_view line = take_line();
  last_number_ = taken_;
  is_line_open_ = line.end() == rest_.end();
  skip_comments();
  Words words;
  for (std::size_t start = 0;
       (start = line.find_first_not_of(kBlanks)) != std::string_view::npos;) {
    if (words.size() == kMostWords) refuse(fmt::format("it has over {} fields", kMostWords));
    line.remove_prefix(start);
    words.push_back(line.substr(0, line.find_first_of(kBlanks)));
    line.remove_prefix(words.back().size());
  }
  return words;
}

std::uint64_t Lines::next_count(std::string_view what, std::uint64_t most) {
  const Words words = next(what);
  if (words.size() != 1)
    refuse(fmt::format("expected {}, but found {} fields", what, words.size()));
  return whole(words[0], what, most);
}

void Lines::skip_figures(std::string_view what, std::size_t count) {
  const Words words = next(what);
  if (words.size() != count) {
    refuse(fmt::format("expected {} figures of {}, but found {}", count, what, words.size()));
  }
  for (const std::string_view word : words) static_cast<void>(figure(word, what));
}

double Lines::figure(std::string_view word, std::string_view what) const {
  std::string plain(word);
  std::ranges::replace(plain, ',', '.');
  const auto value = number_in<double>(plain);
  if (!value) refuse(fmt::format("{} in {} is not a number", quote(word), what));
  return *value;
}

std::uint64_t Lines::whole(std::string_view word, std::string_view what, std::uint64_t most,
                           int base) const {
  const auto value = number_in<std::uint64_t>(word, base);
  if (!value) refuse(fmt::format("expected {}, but found {}", what, quote(word)));
  if (*value > most) refuse(fmt::format("{} is {}, and may be {} at most", what, *value, most));
  return *value;
}

void Lines::refuse(const std::string& cause) const {
  throw DamagedFile(fmt::format("line {}: {}", last_number_, cause));
}

}  // namespace yoke::perf::starpu
