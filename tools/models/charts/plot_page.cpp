#include "tools/models/charts/plot_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "support/text.hpp"
#include "tools/model_tables.hpp"
#include "tools/models/charts/curves.hpp"
#include "tools/models/charts/log_axis.hpp"

namespace yoke::tool::models {
namespace {

constexpr double kPageWidth = 900;
constexpr double kLeft = 90;
constexpr double kRight = 870;
constexpr double kTop = 64;
constexpr double kBottom = 404;
constexpr double kLine = 20;
constexpr const char* kInk = "#1f2933";
constexpr const char* kFaintInk = "#616e7c";

/// Cut to so many characters, and safe inside an element.
std::string xml_text(std::string_view text, std::size_t most = 120) {
  std::string escaped;
  std::size_t characters = 0;
  for (const char c : printable(text)) {
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0U) != 0x80U;
    if (starts_character && ++characters > most) return escaped + "…";
    escaped += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", static_cast<int>(c))
                                                : std::string(1, c);
  }
  return escaped;
}

std::string label_at(double x, double y, const std::string& escaped,
                     std::string_view anchor = "start", std::string_view colour = kFaintInk) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y,
                     anchor, colour, escaped);
}

std::string title_at_top(const std::string& title) {
  return fmt::format("<text x='{}' y='30' font-size='15' font-weight='bold' fill='{}'>{}</text>\n",
                     kLeft, kInk, xml_text(title, 88));
}

/// Both the colour and the shape differ, for print and for the colour-blind.
struct Pen {
  std::size_t number = 0;

  [[nodiscard]] const char* colour() const {
    constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                                  "#56b4e9", "#7b4fa3", "#8c6d31", "#52606d"};
    return kColours.at(number % kColours.size());
  }
  [[nodiscard]] std::string marker(double x, double y, bool is_filled) const {
    constexpr std::array kShapes{"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z", "m-3-3h6v6h-6z",
                                 "m0-4.5l4 7h-8z", "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z"};
    return fmt::format("<path d='M{:.1f} {:.1f}{}' stroke='{}' fill='{}'/>", x, y,
                       kShapes.at(number % kShapes.size()), colour(),
                       is_filled ? colour() : "#fff");
  }
};

using Pens = std::map<Performer, Pen>;

LogAxis axis_of(const Chart& chart, double perf::FitPoint::* field, double start, double end) {
  std::vector<double> values;
  for (const Curve& curve : chart.curves) {
    for (const Measured& measured : curve.points) values.push_back(measured.point.*field);
  }
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most, start, end};
}

class Panel {
 public:
  Panel(const Chart& chart, const Pens& pens)
      : chart_(chart),
        pens_(pens),
        x_(axis_of(chart, &perf::FitPoint::size, kLeft, kRight)),
        y_(axis_of(chart, &perf::FitPoint::value, kBottom, kTop)) {}

  [[nodiscard]] double height() const { return legend_row(chart_.curves.size() + 1); }

  [[nodiscard]] std::string draw(const std::string& name) const {
    std::string svg = title_at_top(title_of(name, chart_.subject)) + axes();
    for (const Curve& curve : chart_.curves) svg += fit(curve);
    for (const Curve& curve : chart_.curves) svg += points(curve);
    return svg + race() + legend();
  }

 private:
  static double legend_row(std::size_t item) {
    const std::size_t row = item / 2;
    return kBottom + 68 + kLine * static_cast<double>(row);
  }
  [[nodiscard]] bool is_time() const { return chart_.quantity == perf::Quantity::time; }
  [[nodiscard]] std::string size_text(double size) const {
    return with_prefix(size, chart_.subject.unit == perf::Unit::bytes ? "B" : "");
  }
  [[nodiscard]] const char* size_name() const {
    constexpr std::array kNames{"elements of all operands", "product of the key", "flops",
                                "bytes of all operands"};
    return kNames.at(static_cast<std::size_t>(chart_.subject.unit));
  }

  [[nodiscard]] std::string axes() const {
    std::string svg;
    std::string grid;
    for (const double size : x_.ticks()) {
      grid += fmt::format("M{:.1f} {}V{}", x_.place(size), kTop, kBottom);
      svg += label_at(x_.place(size), kBottom + 18, size_text(size), "middle");
    }
    for (const double value : y_.ticks()) {
      grid += fmt::format("M{} {:.1f}H{}", kLeft, y_.place(value), kRight);
      svg += label_at(kLeft - 8, y_.place(value) + 4,
                      with_prefix(value / 1e6, is_time() ? "s" : "J"), "end");
    }
    svg += fmt::format("<path d='{}' stroke='#e4e7eb'/>\n", grid);
    svg += fmt::format("<path d='M{0} {1}H{2}V{3}H{0}z' fill='none' stroke='#9aa5b1'/>\n", kLeft,
                       kTop, kRight, kBottom);
    svg += label_at((kLeft + kRight) / 2, kBottom + 40, size_name(), "middle", kInk);
    return svg +
           fmt::format("<g transform='rotate(-90)'>{}</g>\n",
                       label_at(-(kTop + kBottom) / 2, 24,
                                is_time() ? "time of a task" : "energy of a task", "middle", kInk));
  }

  /// Over the curve's own sizes, and on to the crossover if that lies beyond them.
  [[nodiscard]] std::string fit(const Curve& curve) const {
    constexpr int kSteps = 96;
    constexpr double kOvershoot = 1.1;
    double least = curve.points.front().point.size;
    double most = curve.points.back().point.size;
    if (race_ && race_->crossover) {
      least = std::min(least, *race_->crossover);
      most = std::max(most, *race_->crossover);
    }
    std::string line;
    std::string upper;
    std::string lower;
    for (int step = 0; step <= kSteps; ++step) {
      const double size = std::exp(std::lerp(std::log(least / kOvershoot),
                                             std::log(most * kOvershoot), 1.0 * step / kSteps));
      const std::optional<perf::Guess> guess = curve.fit.at(size);
      if (!guess) return "";
      const auto corner = [&](double value) {
        return fmt::format("{:.1f},{:.1f} ", x_.place(size), y_.place(value));
      };
      line += corner(guess->value);
      upper += corner(guess->value * (1 + guess->error));
      lower.insert(0, corner(guess->value / (1 + guess->error)));
    }
    return fmt::format(
        "<polygon class='error' points='{0}{1}' fill='{3}' fill-opacity='0.14'/>\n"
        "<polyline class='fit' points='{2}' fill='none' stroke='{3}' stroke-width='1.6'/>\n",
        upper, lower, line, pens_.at(curve.performer).colour());
  }

  [[nodiscard]] std::string points(const Curve& curve) const {
    const Pen pen = pens_.at(curve.performer);
    std::string svg;
    for (const auto& [point, deviation, work] : curve.points) {
      const double x = x_.place(point.size);
      svg += fmt::format(
          "<g class='point'><title>{}: {} ± {}</title><path class='spread' "
          "d='M{:.1f} {:.1f}h6h-3V{:.1f}h-3h6' fill='none' stroke='{}' opacity='0.7'/>{}</g>\n",
          xml_text(describe_work(*work)), format_measure(point.value, chart_.quantity),
          format_measure(deviation, chart_.quantity), x - 3, y_.place(point.value - deviation),
          y_.place(point.value + deviation), pen.colour(),
          pen.marker(x, y_.place(point.value), point.is_firm));
    }
    return svg;
  }

  [[nodiscard]] std::string race() const {
    if (!race_) return "";
    const std::string verdict = fmt::format("{} {}", race_->gpu_wins ? "GPU" : "CPU",
                                            is_time() ? "is faster" : "uses less energy");
    if (!race_->crossover) {
      return label_at(kLeft, kTop - 10,
                      fmt::format("No crossover: the {} at every size measured", verdict));
    }
    const double x = x_.place(*race_->crossover);
    const perf::Unit unit = chart_.subject.unit;
    const bool is_counted = unit == perf::Unit::elements || unit == perf::Unit::flops;
    const bool is_on_left = x < (kLeft + kRight) / 2;
    return fmt::format(
               "<path class='crossover' d='M{:.1f} {}V{}' stroke='{}' "
               "stroke-dasharray='5 4'/>\n",
               x, kTop - 20, kBottom, kInk) +
           label_at(
               is_on_left ? x + 6 : x - 6, kTop - 10,
               fmt::format("Crossover: the {} above {}{}", verdict, size_text(*race_->crossover),
                           is_counted ? fmt::format(" {}", name_of(unit)) : ""),
               is_on_left ? "start" : "end", kInk);
  }

  [[nodiscard]] std::string legend() const {
    const bool has_variants = std::ranges::any_of(
        chart_.curves, [](const Curve& curve) { return curve.performer.variant > 0; });
    std::string svg;
    for (std::size_t i = 0; i < chart_.curves.size(); ++i) {
      const Performer& performer = chart_.curves[i].performer;
      const Pen pen = pens_.at(performer);
      const double x = i % 2 == 0 ? kLeft : (kLeft + kRight) / 2;
      const double y = legend_row(i);
      const std::string text =
          fmt::format("{}{}: {}", performer.hardware.device,
                      has_variants ? fmt::format(", variant {}", performer.variant) : "",
                      performer.hardware.model);
      svg += fmt::format("<path d='M{} {}h24' stroke='{}' stroke-width='1.6'/>", x, y - 4,
                         pen.colour());
      svg += pen.marker(x + 12, y - 4, true);
      svg += label_at(x + 32, y, xml_text(text, 52), "start", kInk);
    }
    return svg;
  }

  const Chart& chart_;
  const Pens& pens_;
  LogAxis x_;
  LogAxis y_;
  std::optional<Race> race_ = race_in(chart_);
};

std::size_t count_undrawn(const perf::CodeletRecord& record) {
  return static_cast<std::size_t>(std::ranges::count_if(record.entries, [](const auto& keyed) {
    const auto& [key, entry] = keyed;
    return key.work.size().amount <= 0 ||
           (entry.time_us.median() <= 0 && entry.energy_uj.median() <= 0);
  }));
}

}  // namespace

std::string plot_page(const perf::CodeletRecord& record) {
  Pens pens;
  for (const auto& [key, entry] : record.entries) pens[{key.hardware, key.variant}];
  for (std::size_t number = 0; auto& [performer, pen] : pens) pen.number = number++;

  std::string body;
  double height = 0;
  for (const Chart& chart : charts_of(record, &perf::Workload::size)) {
    const Panel panel(chart, pens);
    body += fmt::format("<g class='panel' transform='translate(0 {})'>\n{}</g>\n", height,
                        panel.draw(record.name));
    height += panel.height();
  }
  if (body.empty()) {
    body = title_at_top(codelet_label(record.name));
    height = 2 * kLine;
  } else {
    height += kLine / 2;
    body += label_at(kLeft, height,
                     "Points: medians, hollow with few samples. Bars: one deviation each way. "
                     "Lines and bands: the fit and its error.");
  }
  if (const std::size_t undrawn = count_undrawn(record); undrawn > 0) {
    height += kLine;
    body += label_at(kLeft, height,
                     fmt::format("Not drawn, for a size or a time of 0: {} of {} entries.", undrawn,
                                 record.entries.size()));
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' role='img'>\n<title>{2}</title>\n"
      "<rect width='{0}' height='{1}' fill='#fff'/>\n{3}</svg>\n",
      kPageWidth, height + kLine, xml_text(codelet_label(record.name)), body);
}

}  // namespace yoke::tool::models
