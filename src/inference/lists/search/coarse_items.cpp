#include "inference/lists/search/coarse_items.hpp"

#include <cmath>
#include <ranges>

#include "core/parallel.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

using kernels::sieve_panel;

/// A chunk stays in the second-level cache while many queries pass over it.
constexpr std::size_t chunk_bytes = std::size_t{128} << 10U;

/// Scales a vector so that `longest` becomes the full length. Number f goes to place(f).
template <class Place>
void round_vector(const Extended& row, bool is_extended, double longest, Place place) {
  if (longest == 0) return;
  const double scale = CoarseItems::full_length / longest;
  const auto rounded = [scale](float value) {
    return static_cast<std::int16_t>(std::lrint(scale * value));
  };
  for (std::size_t f = 0; f < row.k; ++f) place(f) = rounded(row.vector[f]);
  if (is_extended) place(row.k) = rounded(row.last);
}

/// Rounding moves each vector by at most √width / 2, and floats lose an epsilon with each term.
double relative_error(std::size_t width) {
  const double moved = std::sqrt(static_cast<double>(width)) / 2 / CoarseItems::full_length;
  return moved * (2 + moved) +
         static_cast<double>(width + 32) * std::numeric_limits<float>::epsilon();
}

}  // namespace

double Extended::length() const {
  std::array<double, 4> squares{double{last} * last};
  for (std::size_t f = 0; f < kernels::padded(k); f += squares.size()) {
    for (std::size_t i = 0; i < squares.size(); ++i)
      squares[i] += double{vector[f + i]} * vector[f + i];
  }
  const double sum = (squares[0] + squares[1]) + (squares[2] + squares[3]);
  // Only a diverged model has such rows, and they enter no list.
  return std::isfinite(sum) ? std::sqrt(sum) : 0;
}

CoarseItems::CoarseItems(const FactorTable& table, bool with_bias, double usual_length)
    : k_(table.shape().k),
      usual_length_(with_bias && usual_length > 0 ? usual_length : 1),
      with_bias_(with_bias),
      pairs_(divide_up(k_ + (with_bias ? 1 : 0), 2)),
      error_(relative_error(width())),
      values_(round_up(table.size(), sieve_panel) * width()) {
  std::vector<double> lengths(table.size());
  Buffer<std::uint64_t> order(table.size());
  parallel_chunks(table.size(), 4096, [&](Range rows, int) {
    for (Count i = rows.begin; i < rows.end; ++i) {
      lengths[i] = Extended{table.vector(i), k_}.length();
      const double highest = usual_length_ * lengths[i] + item(table, i).last;
      order[i] = kernels::pack(~ordered_bits(static_cast<float>(highest)), i);
    }
  });
  kernels::sort(order);
  for (const std::uint64_t key : order) places_.push_back(kernels::minor_of(key));
  cut_into_chunks(table, lengths);
  parallel_for(chunks_.size(), [&](std::size_t index, int) {
    const Chunk& chunk = chunks_[index];
    std::int16_t* panels = values_.data() + (chunk.panels.values - values_.data());
    for (std::size_t j = 0; j < chunk.places.size(); ++j) {
      round_vector(
          item(table, chunk.places[j]), with_bias, chunk.longest,
          [&](std::size_t f) -> auto& { return panels[kernels::panel_place(j, f, pairs_)]; });
    }
  });
}

Extended CoarseItems::item(const FactorTable& table, std::size_t place) const {
  return {table.vector(place), k_, with_bias_ ? table.bias(place) : 0};
}

void CoarseItems::cut_into_chunks(const FactorTable& table, std::span<const double> lengths) {
  // Chunks start small, since a list's worst rises fast at first, and then less gets past it.
  const std::size_t most = std::clamp(chunk_bytes / (2 * width()) / sieve_panel * sieve_panel,
                                      sieve_panel, kernels::most_sifted);
  for (std::size_t first = 0; first < places_.size(); first += chunks_.back().places.size()) {
    const std::size_t size = std::min(std::clamp(first, sieve_panel, most), places_.size() - first);
    chunks_.push_back({{&values_[first * width()], round_up(size, sieve_panel), pairs_},
                       std::span(places_).subspan(first, size)});
  }
  Chunk later{};
  later.highest.fill(std::numeric_limits<float>::lowest());
  for (Chunk& chunk : std::views::reverse(chunks_)) {
    for (const RowNumber place : chunk.places) {
      const double bias = item(table, place).last;
      later.longest =
          std::max(later.longest, std::sqrt(lengths[place] * lengths[place] + bias * bias));
      for (std::size_t m = 0; m < marks.size(); ++m)
        later.highest[m] =
            std::max(later.highest[m], marks[m] * usual_length_ * lengths[place] + bias);
    }
    chunk.longest = later.longest;
    chunk.highest = later.highest;
  }
}

CoarseItems::Lengths CoarseItems::round_query(const float* vector, std::int16_t* out) const {
  const Extended query{vector, k_, with_bias_ ? 1.0F : 0.0F};
  const double own = Extended{vector, k_}.length();
  Lengths lengths{std::sqrt(own * own + query.last)};
  const double at = std::min(own / usual_length_, marks.back());
  while (marks[lengths.mark + 1] < at) ++lengths.mark;
  lengths.share = (at - marks[lengths.mark]) / (marks[lengths.mark + 1] - marks[lengths.mark]);
  lengths.beyond = std::max(0.0, own - marks.back() * usual_length_);
  std::fill_n(out, width(), 0);
  round_vector(query, with_bias_, lengths.extended,
               [out](std::size_t f) -> auto& { return out[f]; });
  return lengths;
}

}  // namespace rankfold
