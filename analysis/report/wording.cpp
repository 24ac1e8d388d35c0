#include "analysis/report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "support/text.hpp"

namespace yoke::report {
namespace {

/// The length of the harmless character beyond ASCII that starts `text`, or 0.
std::size_t harmless_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = code << 6U | (byte(i) & 0x3fU);
  }
  constexpr std::array kLeastByLength{0xa0U, 0x800U, 0x10000U};
  const bool is_valid =
      code >= kLeastByLength.at(length - 2) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool disturbs = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
                        code == 0xfffe || code == 0xffff;
  return is_valid && !disturbs ? length : 0;
}

std::string replace_each(std::string_view text, char old, std::string_view with) {
  std::string result;
  for (const char& c : text) result += c == old ? with : std::string_view(&c, 1);
  return result;
}

}  // namespace

std::string legible(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::size_t length = first < 0x80 ? 1 : harmless_length(text);
    result += length > 0 ? printable(text.substr(0, length)) : fmt::format("\\x{:02x}", first);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string codelet_label(std::string_view name) {
  constexpr std::size_t kMostBytes = 100;
  if (name.empty()) return "(unnamed)";
  if (name.size() <= kMostBytes) return legible(name);
  std::size_t cut = kMostBytes;
  while (cut > kMostBytes - 3 && std::countl_one(static_cast<unsigned char>(name[cut])) == 1) --cut;
  return legible(name.substr(0, cut)) + "...";
}

std::string shell_word(std::string_view path) {
  std::string word = fmt::format("{}{}", path.starts_with('-') ? "./" : "", path);
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  if (legible(word) == word) return fmt::format("'{}'", replace_each(word, '\'', R"('\'')"));
  return fmt::format("$'{}'",
                     legible(replace_each(replace_each(word, '\\', R"(\\)"), '\'', R"(\')")));
}

std::string percent(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string text = count_of(count, noun);
  for (std::size_t end = text.find(' '); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string describe_setup(const trace::Setup& setup, std::size_t tasks) {
  std::string workers = setup.cpus > 0 || setup.gpus.empty() ? counted(setup.cpus, "core") : "";
  if (!setup.gpus.empty()) {
    if (!workers.empty()) workers += " and ";
    workers += counted(setup.gpus.size(), "GPU");
    const std::string& model = setup.gpus.front().model;
    const auto is_alike = [&](const trace::Gpu& gpu) { return gpu.model == model; };
    if (!model.empty() && std::ranges::all_of(setup.gpus, is_alike)) {
      workers += fmt::format(" ({})", legible(model));
    }
  }
  return fmt::format("{} on {}, policy {}", counted(tasks, "task"), workers, legible(setup.policy));
}

std::string simulation_notice(const trace::Setup& setup) {
  if (setup.replayed)
    return "Simulated: this is a replay by yoke simulate, and its times are virtual.";
  if (std::ranges::find(setup.gpus, "sim", &trace::Gpu::kind) == setup.gpus.end()) return "";
  return "Simulated GPUs: they ran CPU code, so their times say nothing about a real GPU.";
}

}  // namespace yoke::report
