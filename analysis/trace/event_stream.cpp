#include "analysis/trace/event_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <istream>
#include <limits>
#include <nlohmann/json.hpp>
#include <streambuf>

#include "support/text.hpp"

namespace yoke::trace {
namespace {

using Json = nlohmann::json;

/// The event that marks a trace as Yoke's comes first, so it is within this many bytes.
constexpr std::size_t kMostBytesBeforeMark = std::size_t{1} << 20U;
/// This bounds the parser's memory, and has room for a task with millions of operands.
constexpr std::size_t kMostEventBytes = std::size_t{64} << 20U;

/// Reads a file, but empties the lines that hold one arrow's end. They are most of a trace's bytes,
/// and say nothing that the tasks do not. It ends at a zero byte.
class WithoutArrows final : public std::streambuf {
 public:
  explicit WithoutArrows(const FileDescriptor& file) : file_(file) {}

  /// The file seems to end once about this many more bytes have been read.
  void allow(std::size_t bytes) { allowance_ = bytes; }
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }
  [[nodiscard]] bool reached_end() const { return reached_end_; }
  /// The first few bytes of the file.
  [[nodiscard]] const std::string& start() const { return start_; }
  /// What has been read from the first zero byte on.
  [[nodiscard]] const std::string& from_zero() const { return from_zero_; }
  /// That of the next byte.
  [[nodiscard]] std::size_t line() const { return 1 + lines_ + std::count(eback(), gptr(), '\n'); }

 protected:
  int_type underflow() override {
    was_stopped_ = allowance_ == 0;
    if (was_stopped_) return traits_type::eof();
    lines_ += lines_in_block_;
    lines_in_block_ = 0;
    std::string_view rest(block_.data(), from_zero_.empty() ? read_some(file_, block_) : 0);
    if (start_.empty()) start_ = rest.substr(0, 16);
    if (const std::size_t zero = rest.find('\0'); zero != std::string_view::npos) {
      from_zero_ = rest.substr(zero);
      rest = rest.substr(0, zero);
    }
    char* kept = block_.data();
    while (!rest.empty()) {
      const std::size_t newline = rest.find('\n');
      const bool ends_line = newline != std::string_view::npos;
      if (ends_line && at_line_start_ && is_arrow(rest.substr(0, newline))) {
        *kept++ = '\n';
        rest.remove_prefix(newline + 1);
      } else {
        const std::size_t size = ends_line ? newline + 1 : rest.size();
        std::memmove(kept, rest.data(), size);
        kept += size;
        rest.remove_prefix(size);
      }
      at_line_start_ = ends_line;
      lines_in_block_ += ends_line ? 1 : 0;
    }
    setg(block_.data(), block_.data(), kept);
    allowance_ -= std::min<std::size_t>(allowance_, kept - block_.data());
    reached_end_ = kept == block_.data();
    return reached_end_ ? traits_type::eof() : traits_type::to_int_type(block_.front());
  }

 private:
  static bool is_arrow(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    return (line.starts_with(R"({"ph":"s",)") || line.starts_with(R"({"ph":"f",)")) &&
           line.ends_with("},") && line.find('}') == line.size() - 2;
  }

  const FileDescriptor& file_;
  std::vector<char> block_ = std::vector<char>(std::size_t{1} << 18U);
  std::string start_;
  std::string from_zero_;
  std::size_t lines_ = 0;
  std::size_t lines_in_block_ = 0;
  std::size_t allowance_ = kMostBytesBeforeMark;
  bool at_line_start_ = true;
  bool was_stopped_ = false;
  bool reached_end_ = false;
};

/// Takes nlohmann-json's SAX calls, and keeps what lies no deeper than a list in an event's "args".
class EventCollector {
 public:
  explicit EventCollector(const std::function<void(const Event&)>& visit) : visit_(visit) {}

  [[nodiscard]] bool found_list() const { return found_list_; }
  [[nodiscard]] bool found_event() const { return found_event_; }

  bool null() { return number(std::numeric_limits<double>::quiet_NaN()); }
  bool boolean(bool value) { return number(value ? 1 : 0); }
  bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) { return number(value); }
  static bool binary(Json::binary_t& /*bytes*/) { return true; }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

  bool string(std::string& text) {
    if (Fields* const fields = open_fields()) {
      fields->last().kind = Fields::Kind::text;
      fields->last().text = text;
    } else {
      spoil_list();
    }
    return true;
  }

  bool key(std::string& name) {
    if (Fields* const fields = open_fields()) {
      fields->add(name);
    } else if (place() == Place::document) {
      at_events_key_ = name == "traceEvents";
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    spoil_list();
    Place inner = Place::elsewhere;
    if (places_.empty()) {
      inner = Place::document;
    } else if (place() == Place::events) {
      inner = Place::event;
      event_.head.clear();
      event_.args.clear();
    } else if (place() == Place::event && event_.head.last().key == "args") {
      inner = Place::args;
    }
    places_.push_back(inner);
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    spoil_list();
    Place inner = Place::elsewhere;
    if (places_.empty() || (place() == Place::document && at_events_key_)) {
      inner = Place::events;
      found_list_ = true;
    } else if (place() == Place::args) {
      inner = Place::list;
      event_.args.last().kind = Fields::Kind::list;
      event_.args.last().list.clear();
    }
    places_.push_back(inner);
    return true;
  }

  bool end_object() {
    if (place() == Place::event) {
      found_event_ = true;
      visit_(event_);
    }
    return end_array();
  }
  bool end_array() {
    places_.pop_back();
    return true;
  }

 private:
  enum class Place : std::uint8_t { elsewhere, document, events, event, args, list };

  [[nodiscard]] Place place() const { return places_.empty() ? Place::elsewhere : places_.back(); }
  Fields* open_fields() {
    if (place() == Place::event) return &event_.head;
    return place() == Place::args ? &event_.args : nullptr;
  }
  void spoil_list() {
    if (place() == Place::list) event_.args.last().kind = Fields::Kind::other;
  }

  bool number(double value) {
    if (Fields* const fields = open_fields()) {
      fields->last().kind = Fields::Kind::number;
      fields->last().number = value;
    } else if (place() == Place::list) {
      event_.args.last().list.push_back(value);
    }
    return true;
  }

  const std::function<void(const Event&)>& visit_;
  std::vector<Place> places_;
  Event event_;
  bool at_events_key_ = false;
  bool found_list_ = false;
  bool found_event_ = false;
};

}  // namespace

EventsEnd for_each_event(const FileDescriptor& file, const EventVisitor& visit) {
  WithoutArrows buffer(file);
  std::istream stream(&buffer);
  bool is_yokes = false;
  const std::function<void(const Event&)> take = [&](const Event& event) {
    is_yokes = visit(event);
    if (is_yokes) buffer.allow(kMostEventBytes);
  };
  EventCollector collector(take);
  try {
    if (Json::sax_parse(stream, &collector)) return {collector.found_list()};
  } catch (const std::invalid_argument& error) {
    throw BadTrace(fmt::format("is damaged at line {}: {}", buffer.line(), error.what()));
  }
  if (buffer.was_stopped() && !is_yokes) return {collector.found_list()};
  if (buffer.was_stopped()) {
    throw BadTrace(fmt::format("is damaged at line {}: an event is larger than {}", buffer.line(),
                               format_bytes(kMostEventBytes)));
  }
  if (buffer.start().empty()) throw BadTrace("is empty");
  if (buffer.start().starts_with("\x1f\x8b")) throw BadTrace("is compressed: gunzip it first");
  if (buffer.reached_end() && buffer.start().find_first_of("{[") <= 3) {
    return {collector.found_list(), buffer.from_zero()};
  }
  throw BadTrace(fmt::format("{}: it is not valid JSON at line {}",
                             collector.found_event() ? "is damaged" : "is not a trace",
                             buffer.line()));
}

}  // namespace yoke::trace
