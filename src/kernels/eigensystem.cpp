// Householder's reduction to a tridiagonal matrix, and then QL steps with Wilkinson's shift (Golub
// and Van Loan, Matrix Computations, section 8.3).

#include "kernels/eigensystem.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"

namespace rankfold::kernels {
namespace {

/// A square matrix whose rows are an odd number of cache lines, and whole panels of turn_rows().
class Rows {
 public:
  explicit Rows(std::size_t k) : stride(round_up(k, turn_width) + 16), values_(k * stride) {}

  float* operator[](std::size_t i) { return values_.data() + i * stride; }

  const std::size_t stride;

 private:
  Buffer<float> values_;
};

/// The aligned columns that cover all from `first` on.
struct Tail {
  std::size_t begin;
  std::size_t size;

  Tail(std::size_t first, std::size_t k) : begin(first / 16 * 16), size(padded(k) - begin) {}

  [[nodiscard]] float dot_of(const float* x, const float* y) const {
    return dot(x + begin, y + begin, size);
  }
  void add(float a, const float* x, float* y) const { mix(a, x + begin, 1, y + begin, size); }
};

struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;  ///< Element i joins rows i and i + 1.
};

/// Replaces row i by the v whose reflection I − v vᵀ clears the row beyond column i + 1. Returns
/// what that leaves in this column.
double make_reflector(float* row, std::size_t i, std::size_t k) {
  std::fill_n(row, i + 1, 0);
  double squares = 0;
  for (std::size_t j = i + 1; j < k; ++j) squares += double{row[j]} * row[j];
  if (squares < 1e-30) {
    std::fill_n(row, k, 0);
    return 0;
  }
  const double left = -std::copysign(std::sqrt(squares), row[i + 1]);
  const double length = std::sqrt(squares - left * row[i + 1]);
  row[i + 1] -= static_cast<float>(left);
  scale(static_cast<float>(1 / length), row, row, padded(k));
  return left;
}

/// Leaves the reflectors in the rows of `a`. With w = A v − (vᵀA v / 2) v, a reflection subtracts
/// v wᵀ + w vᵀ, and the same pass over the rows computes A v for the next.
Tridiagonal reduce(Rows& a, std::size_t k) {
  Tridiagonal result{std::vector<double>(k), std::vector<double>(k)};
  Buffer<float> w(padded(k));
  Buffer<float> next(padded(k));
  for (std::size_t i = 0; i < k; ++i) {
    const Tail tail(i, k);
    const auto reflect = [&](std::size_t row) {
      if (i == 0) return;
      tail.add(-a[i - 1][row], w.data(), a[row]);
      tail.add(-w[row], a[i - 1], a[row]);
    };
    reflect(i);
    result.diagonal[i] = a[i][i];
    result.beside[i] = make_reflector(a[i], i, k);
    std::fill_n(next.data(), i + 1, 0);
    for (std::size_t row = i + 1; row < k; ++row) {
      reflect(row);
      next[row] = tail.dot_of(a[row], a[i]);
    }
    tail.add(-tail.dot_of(next.data(), a[i]) / 2, a[i], next.data());
    std::swap(w, next);
  }
  return result;
}

/// Row j is column j of the product of all reflections.
Rows multiply_out(Rows& reflectors, std::size_t k) {
  Rows basis(k);
  parallel_chunks(k, 4, [&](Range rows, int) {
    for (Count j = rows.begin; j < rows.end; ++j) basis[j][j] = 1;
    for (std::size_t i = rows.end - 1; i-- > 0;) {
      const Tail tail(i + 1, k);
      for (Count j = std::max(rows.begin, i + 1); j < rows.end; ++j)
        tail.add(-tail.dot_of(basis[j], reflectors[i]), reflectors[i], basis[j]);
    }
  });
  return basis;
}

/// Collects the turns of QL steps, so that each panel of the basis gets many while it is in cache.
class Turner {
 public:
  Turner(Rows& basis, std::size_t k) : basis_(basis), k_(k) {}

  void start_step(std::size_t last_row) {
    if (turns_.size() > (std::size_t{1} << 16U)) apply();
    steps_.push_back({last_row, {turns_.size(), turns_.size()}});
  }

  void add(double cosine, double sine) {
    turns_.push_back({static_cast<float>(cosine), static_cast<float>(sine)});
    ++steps_.back().turns.end;
  }

  void apply() {
    parallel_chunks(k_, turn_width, [&](Range columns, int) {
      for (const Step& step : steps_) {
        turn_rows(basis_[step.last_row] + columns.begin, basis_.stride,
                  std::span(turns_).subspan(step.turns.begin, step.turns.size()));
      }
    });
    steps_.clear();
    turns_.clear();
  }

 private:
  struct Step {
    std::size_t last_row;
    Range turns;
  };

  Rows& basis_;
  std::size_t k_;
  std::vector<Step> steps_;
  std::vector<Turn> turns_;
};

/// One implicit QL step on the rows from `first` to `last`: it chases a bulge upwards.
void chase(Tridiagonal& matrix, std::size_t first, std::size_t last, Turner& turner) {
  auto& [diagonal, beside] = matrix;
  const double half = (diagonal[first + 1] - diagonal[first]) / 2;
  const double square = beside[first] * beside[first];
  const double shift =
      diagonal[first] - square / (half + std::copysign(std::sqrt(half * half + square), half));
  double pivot = diagonal[last] - shift;
  double bulge = beside[last - 1];
  turner.start_step(last);
  for (std::size_t i = last; i-- > first;) {
    const double length = std::sqrt(pivot * pivot + bulge * bulge);
    const double c = length > 0 ? pivot / length : 1;
    const double s = length > 0 ? bulge / length : 0;
    turner.add(c, s);
    if (i + 1 < last) beside[i + 1] = length;
    const double moved = s * (diagonal[i] - diagonal[i + 1]) + 2 * c * beside[i];
    diagonal[i] -= s * moved;
    diagonal[i + 1] += s * moved;
    pivot = beside[i] = c * moved - beside[i];
    if (i == first) break;
    bulge = s * beside[i - 1];
    beside[i - 1] *= c;
  }
}

/// The matrix has a norm of about one.
void diagonalise(Tridiagonal& matrix, Rows& basis, std::size_t k) {
  const auto is_joined = [&](std::size_t i) {
    const double neighbours = std::abs(matrix.diagonal[i]) + std::abs(matrix.diagonal[i + 1]);
    return std::abs(matrix.beside[i]) > 1e-7 * neighbours + 1e-12;
  };
  Turner turner(basis, k);
  for (std::size_t first = 0; first + 1 < k;) {
    std::size_t last = first;
    while (last + 1 < k && is_joined(last)) ++last;
    if (last == first) {
      ++first;
    } else {
      chase(matrix, first, last, turner);
    }
  }
  turner.apply();
}

}  // namespace

Eigensystem eigensystem_of(std::span<const double> matrix, std::size_t k, std::size_t stride) {
  Eigensystem result{std::vector<double>(k, NAN), LinearMap(k)};
  double unit = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < k; ++i) {
    for (const double element : matrix.subspan(i * stride, k)) {
      if (!std::isfinite(element)) return result;
      unit = std::max(unit, std::abs(element));
    }
  }
  Rows a(k);
  for (std::size_t i = 0; i < k; ++i) {
    std::ranges::transform(matrix.subspan(i * stride, k), a[i], [factor = 1 / unit](double x) {
      return static_cast<float>(x * factor);
    });
  }

  Tridiagonal reduced = reduce(a, k);
  Rows basis = multiply_out(a, k);
  diagonalise(reduced, basis, k);

  std::vector<std::size_t> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-reduced.diagonal[i], i); });
  parallel_chunks(k, LinearMap::panel, [&](Range columns, int) {
    for (Count j = columns.begin; j < columns.end; ++j) {
      result.values[j] = unit * reduced.diagonal[order[j]];
      for (std::size_t i = 0; i < k; ++i) result.vectors(i, j) = basis[order[j]][i];
    }
  });
  return result;
}

}  // namespace rankfold::kernels
