// Bayesian ordinal factorisation by Gibbs sampling: BPMF (Salakhutdinov and Mnih 2008) with biases,
// thresholds per user, noise per user and item, and a prior mean from who rated what.

#include "models/bayes/prediction.hpp"
#include "models/bayes/rated_prior.hpp"
#include "models/bayes/row_sampler.hpp"

namespace rankfold {
namespace bayes {
namespace {

/// The tables that follow the users' and the items': B of who rated what, for each side's rows.
enum Table : std::size_t { user_prior_table = both_sides.size(), item_prior_table };

std::vector<HalfSweepCost> half_sweeps_of(const Design& design) {
  std::vector<HalfSweepCost> costs;
  for (const Side side : both_sides) {
    costs.push_back({side, design.shape(other(side)), RowSampler::hop_bytes(design, side)});
    if (design.rated_prior) costs.push_back(RatedPrior::products(design.k, side));
  }
  return costs;
}

class Bayes final : public Model {
 public:
  Bayes(const Options& options, const RatingSummary& data)
      : design_(options, data),
        traits_{
            .training_error = "noise",
            .advice = "try fewer --factors",
            .samples = options.samples,
            .levels = design_.levels.values(),
            .scale = design_.ordinal ? Scale{} : Scale{design_.scale.offset, design_.scale.unit},
            .half_sweeps = half_sweeps_of(design_),
            .working_rows = RatedPrior::working_shape(options.k),
            .working_tables = options.rated_prior ? PerSide<Count>{3, 3} : PerSide<Count>{}} {}

  [[nodiscard]] const Traits& traits() const override { return traits_; }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t /*part*/) const override {
    std::vector<TableSpec> specs{{"users", Side::users, design_.shape(Side::users)},
                                 {"items", Side::items, design_.shape(Side::items)}};
    if (design_.rated_prior) {
      specs.push_back({"user_prior", Side::items, {design_.k, 1}});
      specs.push_back({"item_prior", Side::users, {design_.k, 1}});
    }
    return specs;
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    part.shared.assign(1 + 2 * RowPrior::size(design_.k), 0);
    part.shared[rating_precision] = 1.5;
    for (const Side side : both_sides) {
      prior_of(part, side).weight_precision() = 0.2;
      randomise(engine, side, part[side], design_.seed, stage, 1);
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        float* extras = part[side].extras(row.local);
        extras[precision] = 1;
        if (design_.has_bias) {
          extras[bias] =
              0.3F * static_cast<float>(design_.random(Draw::start, side, {}, row.number).normal());
        }
        if (side == Side::users)
          std::ranges::copy(design_.shared_thresholds, extras + first_threshold);
      });
    }
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    if (std::isnan(half_sweep(engine, Side::users, part, step))) return {NAN, NAN};
    const double squares = half_sweep(engine, Side::items, part, step);
    const auto ratings = static_cast<double>(engine.ratings());
    part.shared[rating_precision] = design_.random(Draw::rating_noise, Side::users, step)
                                        .gamma(1 + ratings / 2, 1 + squares / 2);
    return {squares, design_.scale.unit * std::sqrt(squares / ratings)};
  }

  // Each sample gets its own short chain, given that sample's other side and prior.
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const override {
    constexpr std::uint32_t chain_length = 20;
    std::optional<RatedPrior> rated;
    if (design_.rated_prior) rated.emplace(engine, design_, side, weights_of(part, side));
    RowLoss loss;
    for (std::uint32_t sweep = 0; sweep < chain_length; ++sweep) {
      loss.data +=
          draw_rows(engine, side, part, {static_cast<std::uint32_t>(index + 1), sweep}, rated);
    }
    return loss;
  }

  [[nodiscard]] std::size_t evidence_size() const override { return bayes::evidence_size(design_); }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    bayes::add_evidence(design_, pair, evidence);
  }

  [[nodiscard]] Prediction predict(std::span<double> evidence) const override {
    return bayes::predict(design_, evidence);
  }

  [[nodiscard]] double loss(const Pair& pair, float rating) const override {
    std::array<double, 2 * max_levels> space{};
    const auto evidence = std::span(space).first(evidence_size());
    add_evidence(pair, evidence);
    const double error = predict(evidence).value - rating;
    return error * error;
  }

  void add_scores(const ScoreRun& run) const override { bayes::add_scores(design_, run); }

  [[nodiscard]] std::vector<std::string> extra_names(
      Side side, std::span<const double> /*shared*/) const override {
    std::vector<std::string> names{design_.has_bias ? "bias" : "",
                                   design_.noise ? "precision" : ""};
    while (names.size() < design_.shape(side).extras) {
      names.push_back("threshold" + std::to_string(names.size() - first_threshold + 1));
    }
    return names;
  }

 private:
  [[nodiscard]] RowPrior prior_of(Part& part, Side side) const {
    const std::size_t first = 1 + static_cast<std::size_t>(side) * RowPrior::size(design_.k);
    return {std::span(part.shared).subspan(first), design_.k};
  }

  static Factors& weights_of(Part& part, Side side) {
    return part.tables[side == Side::users ? user_prior_table : item_prior_table];
  }

  /// Draws one side's prior and then its rows, and returns their weighted squared residuals.
  double half_sweep(Engine& engine, Side side, Part& part, Step step) const {
    const RowPrior prior = prior_of(part, side);
    std::optional<RatedPrior> rated;
    if (design_.rated_prior) rated.emplace(engine, design_, side, weights_of(part, side));
    prior.draw(rated ? rated->evidence(part[side])
                     : RowPrior::Evidence{engine.moments(part[side]), engine.rows(side), {}, 0},
               design_.has_bias, design_.random(Draw::prior, side, step));
    if (rated) rated->draw(part[side], prior, step);
    return draw_rows(engine, side, part, step, rated);
  }

  double draw_rows(Engine& engine, Side side, Part& part, Step step,
                   const std::optional<RatedPrior>& rated) const {
    const RowPrior prior = prior_of(part, side);
    Conditions given{design_,
                     side,
                     step,
                     static_cast<float>(part.shared[rating_precision]),
                     PointMap(prior.precision(), design_.k),
                     FactorTable({design_.k, 1}, 1),
                     rated ? &rated->shifts() : nullptr};
    std::copy_n(prior.mean().begin(), design_.k, given.prior_mean.vector(0));
    given.prior_mean.extras(0)[0] = static_cast<float>(prior.mean().back());
    return engine.half_sweep(side, part[other(side)], part[side], solvers_of<RowSampler>(given))
        .data;
  }

  Design design_;
  Traits traits_;
};

Recipe read_bayes(SettingsReader& settings, std::uint64_t seed) {
  const Options options{settings.count("factors", 32, 1, max_factors),
                        settings.choice("bias", {"none", "both"}, 1) == 1,
                        !settings.flag("no-ordinal"),
                        !settings.flag("no-noise"),
                        !settings.flag("no-rated-prior"),
                        static_cast<std::uint32_t>(settings.count("samples", 50, 1, 9999)),
                        seed};
  return {200, -1, false,
          [=](const RatingSummary& data) { return std::make_unique<Bayes>(options, data); }};
}

}  // namespace
}  // namespace bayes

ModelKind bayes_kind() {
  return {"bayes",
          "Bayesian ordinal factorisation: the most accurate, with uncertainty and nothing to tune",
          {{"samples", "N", "bayes: the thinned samples that the model keeps (default 50)"},
           {"no-ordinal", "", "bayes: Gaussian ratings instead of thresholds per user"},
           {"no-noise", "", "bayes: one noise level instead of one per user and item"},
           {"no-rated-prior", "", "bayes: ignore who rated what in the prior"}},
          bayes::read_bayes};
}

}  // namespace rankfold
