// A trace's report, and the forms that it is written in. docs/report.md describes them.
#pragma once

#include <string>
#include <utility>

#include "analysis/report/figures/figures.hpp"
#include "analysis/report/verdict.hpp"

namespace yoke::report {

/// The trace must outlive it.
struct Report {
  Report(const trace::Trace& its_trace, std::string its_path)
      : trace(its_trace),
        path(std::move(its_path)),
        figures(find_figures(trace)),
        verdict(reach_verdict(trace, figures, path)) {}

  const trace::Trace& trace;
  std::string path;  ///< As the user gave it.
  Figures figures;
  Verdict verdict;
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_dot(const Report& report);
std::string to_html(const Report& report);

}  // namespace yoke::report
