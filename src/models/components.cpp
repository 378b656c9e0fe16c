#include "models/components.hpp"

namespace rankfold {

std::vector<std::string> Components::names() const {
  std::vector<std::string> further(all.size() - 1);
  std::ranges::transform(std::span(all).subspan(1), further.begin(), &Component::name);
  return further;
}

Components Components::only(std::span<const std::string> kept) && {
  std::erase_if(all, [&](const Component& component) {
    return !component.name.empty() && std::ranges::count(kept, component.name) == 0;
  });
  return std::move(*this);
}

std::vector<PartSpec> Components::parts(Count of_main) const {
  std::vector<PartSpec> specs;
  specs.reserve(of_main + all.size());
  for (std::size_t part = 0; part < of_main; ++part)
    specs.push_back({all[0], main(), part, "parts/" + std::to_string(part), main().tables(part)});
  for (const Component& further : std::span(all).subspan(1))
    specs.push_back({further, *further.method, 0, further.name, further.method->tables(0)});
  return specs;
}

std::vector<HalfSweepCost> Components::half_sweeps(bool of_fold_in) const {
  std::vector<HalfSweepCost> costs;
  for (const Component& component : all) {
    const Footprint& own = component.method->footprint;
    for (HalfSweepCost cost :
         of_fold_in ? own.fold_in_half_sweeps.value_or(own.half_sweeps) : own.half_sweeps) {
      // The others' few sweeps do not decide the plan, but their rows have to fit its buffers.
      if (&component != &all.front()) cost.times = 0;
      costs.push_back(cost);
    }
  }
  return costs;
}

std::size_t Components::feature_factors() const {
  for (const Component& component : all) {
    if (component.method->feature_prior() != nullptr)
      return component.method->layout.shape(Side::users).k;
  }
  return 0;
}

}  // namespace rankfold
