#include "models/bayes/head_start.hpp"

#include "models/als/als.hpp"

namespace rankfold::bayes {

HeadStart::HeadStart(const Constants& constants, RatingSummary data)
    : has_bias_(constants.has_bias), has_rated_prior_(constants.rated_prior) {
  data.features = {};
  OptionReader reader(rankfold::Options{option::cg_steps(2)});
  als_ = variational_als({.rows = LeastSquaresOptions(reader, constants.k),
                          .bias = {true, true},
                          .time = false,
                          .seed = constants.seed})(data);
}

std::vector<HalfSweepCost> HeadStart::half_sweeps() const {
  // They do not decide the plan, but have to fit its buffers.
  std::vector<HalfSweepCost> costs = als_->traits().half_sweeps;
  for (HalfSweepCost& cost : costs) cost.times = 0;
  return costs;
}

void HeadStart::apply(Engine& engine, Part& part) const {
  constexpr std::uint32_t sweeps = 12;
  Part fit;
  for (const TableSpec& table : als_->tables(0))
    fit.tables.push_back(engine.make_factors(table.side, table.shape));
  als_->initialise(engine, fit, 0);
  for (std::uint32_t sweep = 0; sweep < sweeps; ++sweep) als_->sweep(engine, fit, {0, sweep});

  for (std::size_t t = 0; t < (has_rated_prior_ ? fit.tables.size() : both_sides.size()); ++t) {
    const Factors& from = fit.tables[t];
    std::copy(from.vector(0), from.vector(from.size()), part.tables[t].vector(0));
    for (std::size_t i = 0; has_bias_ && i < from.size(); ++i)
      part.tables[t].extras(i)[bias] = from.extras(i)[0];
  }
}

}  // namespace rankfold::bayes
