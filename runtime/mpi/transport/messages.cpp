#include "runtime/mpi/transport/messages.hpp"

#include <fmt/format.h>

#include <iterator>
#include <sstream>
#include <utility>

namespace yoke::mpi::detail {

Fault located(Fault fault, int rank) {
  constexpr std::string_view kLead = "on rank ";
  if (!fault.message.starts_with(kLead)) {
    fault.message = fmt::format("{}{}, {}", kLead, rank, fault.message);
  }
  return fault;
}

// A call's description is printable, and so fits on a line.
std::string encode(const History& history) {
  std::string text;
  for (const auto& [step, call] : history.entries) {
    fmt::format_to(std::back_inserter(text), "{} {} {}\n", step.position, step.fingerprint, call);
  }
  return text;
}

History decode_history(std::string_view text, int rank) {
  History history{rank, {}};
  std::istringstream lines{std::string(text)};
  History::Entry entry;
  while (
      std::getline(lines >> entry.step.position >> entry.step.fingerprint >> std::ws, entry.call)) {
    history.entries.push_back(entry);
  }
  return history;
}

}  // namespace yoke::mpi::detail
