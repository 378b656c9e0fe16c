#include "data/suspects.hpp"

#include <bit>
#include <cmath>

#include "comm/router.hpp"

namespace rankfold {
namespace {

constexpr std::uint32_t sign_bit = 1U << 31U;

/// Whole numbers in the order of the floats.
std::uint32_t key_of(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

float value_of(Count key) {
  const auto bits = static_cast<std::uint32_t>(key);
  return std::bit_cast<float>((bits & sign_bit) != 0 ? bits & ~sign_bit : ~bits);
}

/// Whether there are at least two levels, and all are one step apart.
bool is_even(std::span<const Level> levels) {
  if (levels.size() < 2) return false;
  const double step = double{levels[1].low} - levels[0].low;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    if (std::abs(double{levels[i].high} - levels[i - 1].low - step) > step / 100) return false;
  }
  return true;
}

/// Looks for values that do not belong at the upper end.
class UpperEnd {
 public:
  explicit UpperEnd(std::span<const Level> levels) : levels_(levels), below_(levels.size() + 1) {
    for (std::size_t i = 0; i < levels.size(); ++i) below_[i + 1] = below_[i] + levels[i].count;
  }

  /// The first level that does not belong, or else their number.
  [[nodiscard]] std::size_t cut() const {
    for (std::size_t first = 1; first < levels_.size(); ++first) {
      if (is_far(first)) return first;
    }
    return levels_.size() > 2 && ends_with_mark() ? levels_.size() - 1 : levels_.size();
  }

 private:
  /// Of the values below level `end`.
  [[nodiscard]] double quantile(double share, std::size_t end) const {
    const auto position = static_cast<Count>(share * static_cast<double>(below_[end]));
    return levels_[std::ranges::upper_bound(below_, position) - below_.begin() - 1].low;
  }

  [[nodiscard]] double gap_before(std::size_t level) const {
    return double{levels_[level].low} - levels_[level - 1].high;
  }

  /// A long tail makes leaps of its own, and so does a small sample. The gap has to dwarf those.
  [[nodiscard]] bool is_far(std::size_t first) const {
    const Count inside = below_[first];
    const Count outside = below_.back() - inside;
    const bool are_marks =
        first >= 4 && levels_.size() - first <= 3 && is_even(levels_.first(first));
    if (inside < 5 || (outside > std::max<Count>(1, inside / 20) && !are_marks)) return false;
    const double edge = levels_[first - 1].high;
    const double span = edge - quantile(0.01, first);
    const bool is_bounded = first >= 3 && edge - quantile(0.5, first) <=
                                              2 * (quantile(0.9, first) - quantile(0.1, first));
    const double factor = !is_bounded || inside < 30 ? 300 : inside < 200 ? 20 : 3;
    return gap_before(first) > factor * (span > 0 ? span : std::max(std::abs(edge), 1.0));
  }

  [[nodiscard]] bool ends_with_mark() const {
    const std::size_t last = levels_.size() - 1;
    const Level& mark = levels_[last];
    const double gap = gap_before(last);
    // The other end may have a mark too.
    std::span<const Level> scale = levels_.first(last);
    if (scale.size() > 4 && !is_even(scale)) scale = scale.subspan(1);
    const double span = double{scale.back().high} - scale.front().low;
    if (mark.low != mark.high) return false;
    if (!is_even(scale)) {
      // Finely graded ratings have no step. Their last ten levels stand in for one.
      return last > max_levels && mark.count >= 20 && gap > span / 10 &&
             gap > double{levels_[last - 1].high} - levels_[last - 10].low;
    }
    const double steps = gap / span * static_cast<double>(scale.size() - 1);
    const bool turns_sign = mark.low > 0 && scale.back().high < 0;
    const double least = scale.size() == 2 ? 20 : scale.size() == 3 && !turns_sign ? 3 : 2;
    // Among a few ratings, a level may be absent by chance.
    const bool is_no_chance = mark.count + scale.back().count >= 30 ||
                              (below_[last] >= 10 && (turns_sign || gap >= 10 * span));
    return steps > least - 0.01 && is_no_chance;
  }

  std::span<const Level> levels_;
  std::vector<Count> below_;
};

/// A whole number without zeros before it or ".0" after it; empty if the id is none or has none.
std::string_view without_padding(std::string_view id) {
  const std::size_t point = std::min(id.find_first_not_of("0123456789"), id.size());
  const std::string_view rest = id.substr(point);
  if (point == 0 || (!rest.empty() && rest != ".0" && rest != ".00" && rest != ",0")) return {};
  const std::size_t zeros = std::min(id.find_first_not_of('0'), point - 1);
  return zeros == 0 && rest.empty() ? std::string_view() : id.substr(zeros, point - zeros);
}

}  // namespace

std::vector<Level> levels_of(const Communicator& comm, const Ratings& ratings) {
  const RatingSummary& summary = ratings.summary;
  std::vector<Level> levels;
  levels.reserve(summary.levels.size());
  for (std::size_t i = 0; i < summary.levels.size(); ++i)
    levels.push_back({summary.levels[i], summary.levels[i], summary.level_counts[i]});
  if (!levels.empty()) return levels;

  constexpr std::size_t bins = 1U << 16U;
  std::vector<Count> counts(bins);
  std::vector<Count> ends(2 * bins);  // Each bin's highest key, and the complement of its lowest.
  for (const float value : ratings.by_user.values.floats) {
    const Count key = key_of(value);
    const std::size_t bin = key >> 16U;
    ++counts[bin];
    ends[2 * bin] = std::max(ends[2 * bin], key);
    ends[2 * bin + 1] = std::max(ends[2 * bin + 1], ~key);
  }
  comm.sum_in_place(counts);
  comm.max_in_place(ends);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    if (counts[bin] > 0)
      levels.push_back({value_of(~ends[2 * bin + 1]), value_of(ends[2 * bin]), counts[bin]});
  }
  return levels;
}

Range plausible_levels(std::span<const Level> levels) {
  levels = levels.first(UpperEnd(levels).cut());
  std::vector<Level> mirrored(levels.rbegin(), levels.rend());
  for (Level& level : mirrored) level = {-level.high, -level.low, level.count};
  return {levels.size() - UpperEnd(mirrored).cut(), levels.size()};
}

std::optional<Doubles> doubled_ids(const Communicator& comm, const Dictionary& ids) {
  const IdList& own = ids.own_ids();
  std::vector<RowNumber> padded;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!without_padding(own[i]).empty()) padded.push_back(i);
  }
  const Count suspects = comm.sum(Count{padded.size()});
  if (suspects == 0) return {};
  Count count = 0;
  Count first = no_row;
  in_rounds(comm, padded.size(), round_length(comm), [&](Range chunk) {
    IdList plain;
    for (Count i = chunk.begin; i < chunk.end; ++i)
      plain.push_back(without_padding(own[padded[i]]));
    const Buffer<RowNumber> rows = ids.find(comm, plain);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] != no_row && count++ == 0) first = ids.own().begin + padded[chunk.begin + i];
    }
  });
  count = comm.sum(count);
  if (count < 3 || count < suspects / 10) return {};
  const auto row = static_cast<RowNumber>(comm.min(first));
  const IdList example = ids.ids_of(comm, {&row, 1});
  return Doubles{count, std::string(without_padding(example[0])), std::string(example[0])};
}

}  // namespace rankfold
