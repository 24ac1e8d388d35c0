#include "runtime/graph/losses.hpp"

#include <fmt/format.h>

#include <vector>

namespace yoke::runtime {

// NOLINTNEXTLINE(bugprone-exception-escape): losing the report would be worse.
Losses::~Losses() {
  if (was_listed_ && owner_) owner_->log.adopt(*this);
}

const Failure* Losses::find_cause(const Box& box) {
  const std::lock_guard lock(lock_);
  const Failure* earliest = nullptr;
  lost_.find_if(box, [&](const Failure* failure) {
    earliest = earlier(earliest, failure);
    return false;
  });
  return earliest;
}

bool Losses::cover(const Box& box) {
  if (!any_.load(std::memory_order_acquire)) return false;
  const std::lock_guard lock(lock_);
  return lost_.covers(box);
}

void Losses::assign(const Box& box, const Failure* cause, const LostWrite& write) {
  const bool is_news = owner_ && cause != nullptr && !write.expected;
  {
    const std::lock_guard lock(lock_);
    lost_.assign(box, cause != nullptr ? std::optional(cause) : std::nullopt);
    unreported_.assign(box, is_news ? std::optional(Loss{cause, write}) : std::nullopt);
    was_listed_ = was_listed_ || is_news;
    any_.store(!lost_.empty(), std::memory_order_release);
  }
  if (is_news) owner_->log.add(*this);
}

void Losses::note_reported(const Box& box) {
  const std::lock_guard lock(lock_);
  unreported_.remove(box);
}

bool Losses::take_unreported(const std::function<bool(const Box&, const Loss&)>& take) {
  const std::lock_guard lock(lock_);
  std::vector<Box> settled;
  unreported_.for_each([&](const Box& box, const Loss& loss) {
    if (owner_->discarded.covers(box) || take(box, loss)) settled.push_back(box);
  });
  for (const Box& box : settled) unreported_.remove(box);
  return !unreported_.empty();
}

std::string Losses::name() const {
  return fmt::format("shape {} at {}", owner_->layout.describe(),
                     owner_->layout.array(0).buffer.data);
}

void UnreportedLosses::add(Losses& losses) {
  const std::lock_guard lock(mutex_);
  wholes_.emplace(losses.owner_->whole, &losses);
  any_.store(true);
}

void UnreportedLosses::adopt(Losses& ending) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t whole = ending.owner_->whole;
  if (wholes_.erase(whole) == 0) return;
  ending.take_unreported([&](const Box& box, const Loss& loss) {
    orphans_.push_back({whole, ending.name(), box, loss});
    return true;
  });
}

std::optional<UnreportedLosses::Report> UnreportedLosses::take(const Scope& scope) {
  constexpr std::size_t kMostNamed = 8;
  std::map<std::uint64_t, std::string> names;
  const Failure* cause = nullptr;
  const auto take_one = [&](std::uint64_t whole, const Box& box, const Loss& loss,
                            const auto& name) {
    if (!scope.includes(whole, box, loss.write)) return false;
    if (!names.contains(whole)) names.emplace(whole, name());
    cause = earlier(cause, loss.cause);
    return true;
  };

  const std::lock_guard lock(mutex_);
  std::erase_if(orphans_, [&](const Orphan& orphan) {
    return take_one(orphan.whole, orphan.box, orphan.loss, [&] { return orphan.name; });
  });
  std::erase_if(wholes_, [&](const auto& entry) {
    Losses& losses = *entry.second;
    const bool is_due = scope.throws_anyway || losses.dropped_ ||
                        (scope.hands_back && losses.owner_->is_handed_back);
    return is_due && !losses.take_unreported([&](const Box& box, const Loss& loss) {
      return take_one(entry.first, box, loss, [&] { return losses.name(); });
    });
  });
  any_.store(!wholes_.empty() || !orphans_.empty());
  if (names.empty()) return std::nullopt;

  std::vector<std::string> listed;
  for (const auto& [whole, name] : names) {
    if (listed.size() < kMostNamed) listed.push_back(name);
  }
  if (names.size() > kMostNamed) {
    listed.push_back(fmt::format("and {} more", names.size() - kMostNamed));
  }
  return Report{fmt::format("managed data is lost ({})", fmt::join(listed, ", ")), cause};
}

}  // namespace yoke::runtime
