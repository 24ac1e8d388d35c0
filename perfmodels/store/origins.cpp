#include "perfmodels/store/origins.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "support/hash.hpp"

namespace yoke::perf {
namespace {

/// Beyond this many, a series forgets its oldest origins, and takes all their samples as seen.
constexpr std::size_t kMostOrigins = 256;

/// Short enough to pass unchanged through tools that hold JSON's numbers as doubles.
std::uint64_t short_hash(std::string_view text) { return stable_hash(text) >> 16U; }

/// Samples that came with no origin, as an import's do, are known by the whole of their series.
void name_by_contents(Series& series) {
  if (series.samples == 0 || !series.origins.empty()) return;
  const std::string contents = fmt::format("{} {:.3f} {:.3f}", series.samples,
                                           fmt::join(series.recent, " "), series.deviation());
  series.origins[{0, short_hash(contents)}] = series.samples;
}

void forget_oldest_origins(Series& series) {
  while (series.origins.size() > kMostOrigins) series.origins.erase(series.origins.begin());
}

std::uint64_t count_unseen(const Series& ours, const Origin& origin, std::uint64_t count) {
  if (const auto known = ours.origins.find(origin); known != ours.origins.end()) {
    return origin.is_named_by_contents() ? 0 : count - std::min(count, known->second);
  }
  const bool may_be_forgotten =
      ours.origins.size() >= kMostOrigins && origin < ours.origins.begin()->first;
  return may_be_forgotten ? 0 : count;
}

/// How many of their measurements follow a stretch that they share with ours, if they share one.
std::optional<std::uint64_t> count_after_overlap(const Series& ours, const Series& theirs) {
  // Short timings often agree to the nanosecond, but not several in a row.
  constexpr std::ptrdiff_t kConvincing = 6;
  const std::ptrdiff_t our_count = std::ssize(ours.recent);
  const std::ptrdiff_t their_count = std::ssize(theirs.recent);
  const std::ptrdiff_t least = std::min({kConvincing, our_count, their_count});
  if (least == 0) return std::nullopt;
  for (std::ptrdiff_t shift = least - their_count; shift <= our_count - least; ++shift) {
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(shift, 0);
    const std::ptrdiff_t end = std::min(our_count, shift + their_count);
    if (std::equal(ours.recent.begin() + first, ours.recent.begin() + end,
                   theirs.recent.begin() + (first - shift))) {
      return shift + their_count - end;
    }
  }
  return std::nullopt;
}

std::uint64_t count_unseen(const Series& ours, const Series& theirs) {
  std::uint64_t count = 0;
  bool is_certain = true;
  for (const auto& [origin, samples] : theirs.origins) {
    const std::uint64_t unseen = count_unseen(ours, origin, samples);
    count = std::min(count + unseen, theirs.samples);
    if (unseen > 0 && origin.is_named_by_contents()) is_certain = false;
  }
  if (theirs.summary_deviation) return count;
  // A series with no origins gets a new name whenever it grows, so only its values can show that.
  if (!is_certain) count = std::min(count, count_after_overlap(ours, theirs).value_or(count));
  return std::max(count, theirs.samples - std::min(theirs.samples, ours.samples));
}

}  // namespace

Origin origin_in(const std::filesystem::path& folder) {
  using std::chrono::microseconds;
  // Unlike a path or a host name, these are the same on every host that shares the folder.
  struct statx status{};
  ::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {static_cast<std::uint64_t>(std::chrono::duration_cast<microseconds>(now).count()),
          short_hash(fmt::format("{} {} {}", +status.stx_ino, +status.stx_btime.tv_sec,
                                 +status.stx_btime.tv_nsec))};
}

void note_origin(Series& saved, Origin origin, std::uint64_t count) {
  if (count == 0) return;
  name_by_contents(saved);
  for (const auto& [known, samples] : saved.origins) {
    if (known.place == origin.place) origin = known;
  }
  std::uint64_t& samples = saved.origins[origin];
  samples = std::min(samples + count, Series::kMostSamples);
  forget_oldest_origins(saved);
}

void merge_unseen(Series& ours, Series theirs) {
  if (theirs.recent.empty() || (theirs.cold && !ours.cold && !ours.recent.empty())) return;
  Series merged = ours;
  name_by_contents(merged);
  name_by_contents(theirs);
  const auto origins_before = merged.origins;
  const std::uint64_t count = count_unseen(merged, theirs);
  if (theirs.summary_deviation) {
    if (count > 0) ours = std::move(theirs);
    return;
  }
  const auto kept =
      static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(count, theirs.recent.size()));
  merged.append({count, {theirs.recent.end() - kept, theirs.recent.end()}, theirs.cold});
  for (const auto& [origin, samples] : theirs.origins) {
    merged.origins[origin] = std::max(merged.origins[origin], samples);
  }
  forget_oldest_origins(merged);
  if (count > 0 || merged.origins != origins_before) ours = std::move(merged);
}

}  // namespace yoke::perf
