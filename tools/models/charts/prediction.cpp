#include "tools/models/charts/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "support/text.hpp"
#include "tools/model_tables.hpp"

namespace yoke::tool::models {
namespace {

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

/// Reads the text both as shapes and as a key. Both are empty if it is neither.
perf::Workload typed_workload(std::string_view text) {
  perf::Workload work;
  for (const std::string_view operand : split_at(text, ',')) {
    auto& extents = work.shapes.emplace_back();
    if (operand == "scalar") continue;
    for (const std::string_view word : split_at(operand, 'x')) {
      const auto extent = number_in<std::int64_t>(word);
      if (!extent || *extent < 0) return {};
      extents.push_back(*extent);
      work.key.push_back(*extent);
    }
  }
  return work;
}

/// The size of `of`, by the key or the shapes that `work` has in the same form as `typed`.
std::optional<perf::Size> size_by_form(const perf::Workload& work, const perf::Workload& typed,
                                       const perf::Workload& of) {
  if (!work.key.empty()) {
    if (work.key.size() != typed.key.size()) return std::nullopt;
    return perf::Workload{.key = of.key}.size();
  }
  const auto rank = [](const auto& extents) { return extents.size(); };
  if (work.shapes.empty() || !std::ranges::equal(work.shapes, typed.shapes, {}, rank, rank)) {
    return std::nullopt;
  }
  return perf::Workload{.shapes = of.shapes}.size();
}

[[noreturn]] void refuse_work(const perf::CodeletRecord& record, const std::string& text) {
  const perf::Workload& example = entries_by_size(record).back()->first.work;
  const perf::Size size = example.size();
  std::string forms = fmt::format("one number, such as {}", describe_size(size));
  if (!example.key.empty()) {
    forms = fmt::format("a key, such as {}, or {}", fmt::join(example.key, ","), forms);
  } else if (!example.shapes.empty()) {
    std::string shapes = describe_work(example);
    std::erase(shapes, ' ');
    forms = fmt::format("shapes, such as {}, or {}", shapes, forms);
  }
  throw std::runtime_error(
      fmt::format(R"(--at "{}" does not suit "{}", which takes {})", text, record.name, forms));
}

/// What to predict for, and how to size the entries to match.
struct Question {
  std::map<perf::Unit, double> amounts;
  Measure measure = &perf::Workload::size;
  std::optional<double> skew{};
};

Question question_of(const perf::CodeletRecord& record, const std::string& text) {
  std::string compact = text;
  std::erase(compact, ' ');
  const perf::Workload typed = typed_workload(compact);
  Question question;
  for (const auto& [key, entry] : record.entries) {
    if (const auto size = size_by_form(key.work, typed, typed)) {
      question.amounts[size->unit] = size->amount;
    }
  }
  if (!question.amounts.empty()) {
    question.skew = perf::Workload{typed.shapes}.skew();
    question.measure = [typed](const perf::Workload& work) {
      return work.about ? work.about : size_by_form(work, typed, work);
    };
    return question;
  }
  const auto amount = number_in<double>(compact);
  if (!amount || !std::isfinite(*amount) || *amount < 0) refuse_work(record, text);
  for (const auto& [key, entry] : record.entries) question.amounts[key.work.size().unit] = *amount;
  return question;
}

}  // namespace

std::vector<Prediction> predict(const perf::CodeletRecord& record, const std::string& work) {
  const Question question = question_of(record, work);
  if (std::ranges::all_of(question.amounts, [](const auto& asked) { return asked.second == 0; })) {
    throw std::runtime_error("a fit says nothing about work of size 0");
  }
  std::map<std::pair<Subject, Performer>, Prediction> found;
  bool has_guess = false;
  for (const Chart& chart : charts_of(record, question.measure)) {
    const auto amount = question.amounts.find(chart.subject.unit);
    if (amount == question.amounts.end()) continue;
    for (const Curve& curve : chart.curves) {
      const Prediction blank{chart.subject, curve.performer, {amount->second, amount->first}};
      Prediction& prediction =
          found.try_emplace({chart.subject, curve.performer}, blank).first->second;
      auto& guess =
          chart.quantity == perf::Quantity::time ? prediction.time_us : prediction.energy_uj;
      guess = curve.fit.at(amount->second, question.skew);
      has_guess = has_guess || guess.has_value();
    }
  }
  if (!has_guess) {
    throw std::runtime_error(
        fmt::format("\"{}\" has no fit, which needs {} timings of work whose size is not 0",
                    record.name, perf::kTimingsToTrust));
  }
  std::vector<Prediction> predictions;
  predictions.reserve(found.size());
  for (auto& [whose, prediction] : found) predictions.push_back(std::move(prediction));
  return predictions;
}

}  // namespace yoke::tool::models
