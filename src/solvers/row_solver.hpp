#pragma once

#include <memory>
#include <optional>

#include "solvers/rating_run.hpp"
#include "solvers/wire.hpp"

namespace rankfold {

/// One user or item while its owner updates it.
struct Row {
  RowNumber number;
  std::size_t local;  ///< Its position in this rank's Factors.
  Count ratings;
  float* vector;
  float* extras;

  [[nodiscard]] float& bias() const { return extras[bias_column]; }
};

/// What a row adds to the objective. A NaN reports that the row could not be solved.
struct RowLoss {
  double data = 0;
  double penalty = 0;
};

/// Updates a row in passes over its ratings, which need not be where the row is:
///
///     begin(row)                 at the owner: sets the probe
///     add(run)                   wherever ratings are: adds their terms at the probe to the sums
///     advance(row)               at the owner: uses the sums, and sets the next probe or ends
///
/// The probe is the little that add() needs, such as a point or a direction. The sums are a
/// gradient, a curvature or a Gram matrix, and the state is whatever else advance() remembers.
///
/// An object is working space for one thread, and between two calls the engine may move all three
/// through a Wire to another object, on any rank. The sums must have the same bits however a strand
/// is cut into runs: add term by term in order, or into a kernels::LaneSum.
class RowSolver {
 public:
  virtual ~RowSolver() = default;

  /// How many arrays of RatingRun::note() it uses.
  [[nodiscard]] virtual std::size_t note_arrays() const { return 0; }

  /// Without one, the ranks need not wait for each other to add it up.
  [[nodiscard]] virtual bool has_loss() const { return true; }

  virtual void begin(const Row& row) = 0;

  /// The probe's pass reads no rating past this position in its row. The engine may still add them.
  [[nodiscard]] virtual Count reach() const { return ~Count{0}; }

  /// Sets the sums of the probe's pass to zero.
  virtual void clear() = 0;
  virtual void add(const RatingRun& run) = 0;

  /// The row's loss once it is done, or nothing if it needs another pass.
  virtual std::optional<RowLoss> advance(const Row& row) = 0;

  // These list members to the wire. The probe comes first, so what is listed may depend on it.
  virtual void list_probe(const Wire& /*wire*/) {}
  virtual void list_sums(const Wire& wire) = 0;
  virtual void list_state(const Wire& /*wire*/) {}
};

/// Lists the first row of a table, without its padding.
inline void list_row(const Wire& wire, FactorTable& table) {
  wire.numbers(table.vector(0), table.shape().k);
  wire.numbers(table.extras(0), table.shape().extras);
}

/// What list_row() takes on the wire.
inline double wire_bytes(RowShape shape) {
  return static_cast<double>((shape.k + shape.extras) * sizeof(float));
}

using SolverFactory = std::function<std::unique_ptr<RowSolver>()>;

/// Makes a Solver from `arguments`, which must outlive the solvers.
template <class Solver, class... Arguments>
SolverFactory solvers_of(const Arguments&... arguments) {
  return [&] { return std::make_unique<Solver>(arguments...); };
}

}  // namespace rankfold
