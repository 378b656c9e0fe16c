// The interest of a rating model: a small `implicit` model of who rated what, whatever the ratings
// were. It says which items a user would pick at all, which no predicted rating does. This is the
// worked example of a component in docs/architecture.md.

#include "core/spelling.hpp"
#include "models/implicit/implicit.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

ComponentFactory read_interest(OptionReader& reader, const ModelKind& main, std::uint64_t seed) {
  if (main.feedback != Feedback::ratings || reader.get(option::no_interest)) return {};
  OptionReader fixed(Options{option::factors(32), option::cg_steps(1), value_exponent_option(1)});
  OptionReader of_main(reader.resolved());
  ImplicitOptions options(fixed, seed);
  options.ignores_values = true;
  options.has_objective = false;
  options.overshoot = 1.3F;
  options.half_life = read_half_life(of_main);
  return [options](const RatingSummary& data) {
    auto method = std::make_unique<Implicit>(options, data);
    method->regimen.advice = fmt::format("add {}", option::no_interest);
    method->regimen.hyperparameters.clear();  // The options of those names are the main method's.
    return Component{.method = std::move(method),
                     .name = "interest",
                     .sweeps = 5,
                     .heading = "Interest",
                     .note = fmt::format("fitting who rated what, for lists ({} leaves it out)",
                                         option::no_interest)};
  };
}

}  // namespace rankfold
