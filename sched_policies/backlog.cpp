#include "sched_policies/backlog.hpp"

#include <algorithm>

namespace yoke::sched {

void Backlog::push(Job& job) {
  lines_[job.line].queue.push(job);
  lines_[job.line].load.add(job);
  queued_.add(job);
}

Backlog::Queued Backlog::most_urgent() const {
  Queued best = best_suited();
  for (unsigned line = best.job().line + 1; line < kLines; ++line) {
    if (queued_in(line) > 0 && lines_[line].queue.front() < best.position->first) {
      best = {lines_[line].queue.jobs().begin()};
    }
  }
  return best;
}

Backlog::Queued Backlog::best_suited() const {
  const auto* const lowest =
      std::ranges::find_if(lines_, [](const Line& line) { return line.load.jobs > 0; });
  return {lowest->queue.jobs().begin()};
}

Job& Backlog::take(Queued queued) {
  Line& line = lines_[queued.job().line];
  line.load.remove(queued.job());
  queued_.remove(queued.job());
  return *line.queue.take(queued.position);
}

void Backlog::take_after(std::optional<Urgency>& last, std::size_t most, std::vector<Job*>& jobs) {
  std::array<RankedQueue::Jobs::const_iterator, kLines> next;
  for (unsigned line = 0; line < kLines; ++line) {
    const RankedQueue::Jobs& queued = lines_[line].queue.jobs();
    next[line] = last ? queued.upper_bound(*last) : queued.begin();
  }
  while (jobs.size() < most) {
    std::optional<unsigned> best;
    for (unsigned line = 0; line < kLines; ++line) {
      if (next[line] == lines_[line].queue.jobs().end()) continue;
      if (!best || next[line]->first < next[*best]->first) best = line;
    }
    if (!best) return;
    last = next[*best]->first;
    jobs.push_back(&take({next[*best]++}));
  }
}

double Backlog::other_lines_before(unsigned line, const Urgency& urgency) const {
  double us = 0;
  for (unsigned other = 0; other < kLines; ++other) {
    const bool counts = other != line && queued_in(other) > 0 &&
                        lines_[other].queue.jobs().rbegin()->first < urgency;
    if (counts) us += lines_[other].load.us;
  }
  return us;
}

}  // namespace yoke::sched
