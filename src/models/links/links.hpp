#pragma once

// Each item's strongest links to others, found by counting. Factors smooth over the long tail,
// where such counts are sharp. With times, a link says what comes after an item; without, what is
// picked by the same users.

#include "models/counting.hpp"

namespace rankfold {

inline constexpr std::string_view links_component = "links";

class Links final : public Counting {
 public:
  /// In a part. A row has the strongest link first, and a strength of zero in each unused place.
  static constexpr std::size_t targets_table = 2;
  static constexpr std::size_t strengths_table = 3;

  Links(std::size_t per_item, std::optional<double> given_weight, Feedback feedback,
        const RatingSummary& data);

  /// Only for the items that have no links in `part`.
  void count(const Histories& histories, const TimeSummary& times, Part& part) const override;

  /// Like the items' factors, links do not follow new ratings of trained items.
  [[nodiscard]] bool is_outdated_by(const RatingsChange& change) const override {
    return change.fits_items || change.is_cut;
  }

  /// What the links weigh in a list, beside the factors.
  double weight;
};

}  // namespace rankfold
