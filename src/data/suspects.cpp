#include "data/suspects.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/units.hpp"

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

/// The elements of "a,b", "a|b", "a;b", "1 2" or "['a', 'b']". Words with spaces are a title.
std::vector<std::string> elements_of(std::string_view id) {
  std::size_t mark = id.find_first_of(",;|");
  if (mark == id.npos) mark = id.find(' ');
  if (mark == id.npos) return {};
  std::vector<std::string> elements = split(id, id[mark]);
  for (std::string& element : elements) {
    constexpr const char* wrapping = " []{}()'\"";
    element.erase(element.find_last_not_of(wrapping) + 1)
        .erase(0, element.find_first_not_of(wrapping));
    if (id[mark] == ' ' && element.find_first_of("0123456789") == element.npos) return {};
  }
  return elements;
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

bool are_plain_counts(std::span<const Level> levels) {
  constexpr Count enough = 30;
  constexpr float widest_stars = 10;
  if (levels.size() < 5 || levels[0].low < 0 || levels.back().high - levels[0].low <= widest_stars)
    return false;
  Count total = 0;
  for (const Level& level : levels) {
    if (level.low != std::floor(level.low) || level.high != std::floor(level.high)) return false;
    // A level of large counts holds several.
    if (static_cast<double>(level.count) / (level.high - level.low + 1) >
        static_cast<double>(levels[0].count))
      return false;
    total += level.count;
  }
  // Ratings fill their scale, whereas nine tenths of counts lie in the lower half of their range.
  Count upper = 0;
  for (const Level& level : levels)
    upper += 2 * level.low > levels[0].low + levels.back().high ? level.count : 0;
  return total >= enough && 10 * upper <= total;
}

bool has_unrated_zeros(std::span<const Level> levels) {
  constexpr Count by_chance = 20;
  if (levels.size() < 4 || levels.size() > 21 || levels[0].low != 0 || levels.back().high > 10)
    return false;
  // Grades of relevance also start high, but go on falling.
  const Count later = std::ranges::max(levels.subspan(2), {}, &Level::count).count;
  const Count total =
      std::accumulate(levels.begin(), levels.end(), Count{0},
                      [](Count sum, const Level& level) { return sum + level.count; });
  const Count zeros = levels[0].count;
  return zeros >= std::max(by_chance, total / 10) && zeros > 2 * levels[1].count &&
         4 * later >= 3 * levels[1].count;
}

std::optional<std::string> listed_ids(const Communicator& comm, const Dictionary& ids) {
  // Rows are in the order of their hashes, so the first are a fair sample.
  const Range sample{0, std::min<Count>(ids.size(), 2000)};
  const Range mine = ids.own().within(sample);
  IdList elements;
  std::vector<std::size_t> ends{0};
  for (Count row = mine.begin; row < mine.end; ++row) {
    for (const std::string& element : elements_of(ids.own_ids()[row - ids.own().begin]))
      elements.push_back(element);
    ends.push_back(elements.size());
  }
  if (!comm.any(elements.size() > 0)) return {};
  const Buffer<RowNumber> rows = ids.find(comm, elements);
  // The lists; those of known ids; and those of numbers or in brackets, by their length.
  std::array<Count, 8> counts{};
  Count first = no_row;
  for (std::size_t i = 0; i < mine.size(); ++i) {
    const std::size_t length = ends[i + 1] - ends[i];
    if (length == 0) continue;
    const std::string_view id = ids.own_ids()[mine.begin + i - ids.own().begin];
    const bool are_known = std::count(&rows[ends[i]], &rows[ends[i]] + length, no_row) == 0;
    const bool is_plain = (id.starts_with('[') && id.ends_with(']')) ||
                          id.find_first_not_of("0123456789,;| ") == id.npos;
    ++counts[0];
    counts[1] += are_known ? 1 : 0;
    counts[std::min(length, counts.size() - 1)] += is_plain ? 1 : 0;
    if (are_known || is_plain) first = std::min(first, mine.begin + i);
  }
  comm.sum_in_place(counts);
  const std::span by_length = std::span(counts).subspan(2);
  // Keys of several parts have one length, and so do most numbers with thousands separators.
  const bool are_ragged = std::ranges::count(by_length, 0) + 3 <= std::ssize(by_length) &&
                          2 * std::reduce(by_length.begin(), by_length.end()) > sample.size();
  if (!are_ragged && counts[1] < std::max({Count{3}, counts[0] / 2, sample.size() / 100}))
    return {};
  const auto row = static_cast<RowNumber>(comm.min(first));
  return std::string(ids.ids_of(comm, {&row, 1})[0]);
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
