#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "support/text.hpp"
#include "tools/commands.hpp"
#include "tools/doctor/findings.hpp"

namespace yoke::tool {

bool run_doctor() {
  std::size_t notes = 0;
  std::size_t problems = 0;
  const auto show = [&](const doctor::Finding& finding) {
    constexpr std::array kLabels{"ok", "note", "PROBLEM"};
    fmt::print("{:9}{:11}{}\n", kLabels.at(static_cast<std::size_t>(finding.severity)),
               finding.topic, printable(finding.text));
    if (!finding.remedy.empty()) fmt::print("{:20}remedy: {}\n", "", printable(finding.remedy));
    if (finding.severity == doctor::Severity::note) ++notes;
    if (finding.severity == doctor::Severity::problem) ++problems;
  };

  const doctor::Facts facts = doctor::gather_facts();
  for (const doctor::Finding& finding : doctor::judge(facts)) show(finding);
  static_cast<void>(std::fflush(stdout));  // A broken device may never end its task.
  for (const doctor::Trial& trial : doctor::run_trials(facts)) show(doctor::judge(trial));

  fmt::print("\n{}, {}.\n", problems > 0 ? count_of(problems, "problem") : "No problems",
             count_of(notes, "note"));
  return problems == 0;
}

}  // namespace yoke::tool
