#include "models/stages.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

void refuse_samples(bool each_sample) {
  if (each_sample) refuse("{} needs a model that has samples", option::each_sample);
}

std::vector<Stages::Export> each_part(std::string_view noun, Count parts) {
  std::vector<Stages::Export> exports;
  exports.reserve(parts);
  for (Count part = 0; part < parts; ++part)
    exports.push_back({.suffix = fmt::format("-{}{}", noun, part + 1), .parts = {part, part + 1}});
  return exports;
}

class Layers final : public Stages {
 public:
  explicit Layers(std::uint32_t layers) : layers_(layers) {}

  [[nodiscard]] std::uint32_t count() const override { return layers_; }
  [[nodiscard]] std::optional<std::string> noun() const override { return "layer"; }

  [[nodiscard]] std::vector<Export> exports(Count parts, bool each_sample) const override {
    refuse_samples(each_sample);
    return each_part("layer", parts);
  }

 private:
  std::uint32_t layers_;
};

Count burn_in_of(Count sweeps) { return sweeps / 5; }

class Samples : public Stages {
 public:
  explicit Samples(Count samples) : samples_(samples) {}

  [[nodiscard]] bool may_keep_best() const override { return false; }

  [[nodiscard]] std::vector<Count> early_parts(Count sweeps, Count done) const override {
    const Count burn_in = burn_in_of(sweeps);
    std::vector<Count> due;
    for (Count sample = 1, sweep = 0; sample < samples_; ++sample) {
      sweep = std::max(sweep + 1, burn_in + divide_up(sample * (sweeps - burn_in), samples_));
      if (sweep > done || sweep >= sweeps) break;
      due.push_back(sweep);
    }
    return due;
  }

  [[nodiscard]] std::vector<Export> exports(Count parts, bool each_sample) const override {
    return each_sample ? each_part("sample", parts) : Stages::exports(parts, false);
  }

 private:
  Count samples_;
};

class Windows final : public Samples {
 public:
  using Samples::Samples;

  [[nodiscard]] Count averaged(Count sweeps, Count done) const override {
    if (done <= burn_in_of(sweeps)) return 0;
    const std::vector<Count> ends = early_parts(sweeps, done - 1);
    return done - (ends.empty() ? burn_in_of(sweeps) : ends.back());
  }
};

}  // namespace

std::vector<Stages::Export> Stages::exports(Count parts, bool each_sample) const {
  refuse_samples(each_sample);
  return {{.parts = {0, parts}}};
}

std::shared_ptr<const Stages> one_stage() { return std::make_shared<Stages>(); }

std::shared_ptr<const Stages> in_layers(std::size_t layers) {
  return std::make_shared<Layers>(layers);
}

std::shared_ptr<const Stages> in_samples(Count samples) {
  return std::make_shared<Samples>(samples);
}

std::shared_ptr<const Stages> in_windows(Count windows) {
  return std::make_shared<Windows>(windows);
}

}  // namespace rankfold
