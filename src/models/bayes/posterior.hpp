#pragma once

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// All but the learning of `bayes`. Prediction averages over the samples: the evidence about a pair
/// is their number, the sums of the rating's mean and mean square, and the sum of each level's
/// probability. Lists go by the posterior mean.
class Posterior : public Method {
 public:
  [[nodiscard]] std::size_t evidence_size() const override;
  void add_evidence(const Pair& pair, std::span<double> evidence) const override;
  [[nodiscard]] Prediction predict(std::span<double> evidence) const override;

  void add_scores(const ScoreRun& run) const override;
  [[nodiscard]] ScoreShape score_shape() const override;
  [[nodiscard]] std::vector<Ceiling> ceilings(std::span<const PartLimits> samples) const override;

  [[nodiscard]] std::vector<Column> own_columns() const override {
    return {{"median", &Prediction::median}, {"sd", &Prediction::deviation}};
  }
  [[nodiscard]] std::vector<std::string> probability_columns() const override;

  // How often the central intervals of predictions hold the true rating.
  [[nodiscard]] std::size_t measure_count() const override;
  void add_to_measures(float truth, const Prediction& prediction,
                       std::span<ExactSum> sums) const override;
  void report_measures(std::span<const double> means, Report& report) const override;

 protected:
  explicit Posterior(const Constants& fixed) : Method(fixed.layout), constants(fixed) {}

  Constants constants;
};

}  // namespace rankfold::bayes
