#include "solvers/wire.hpp"

namespace rankfold {

void Wire::copy(void* data, std::size_t size) const {
  char* bytes = static_cast<char*>(data);
  if (mode_ == Mode::write) {
    bytes_->insert(bytes_->end(), bytes, bytes + size);
  } else {
    std::copy_n(*next_, size, bytes);
    *next_ += size;
  }
}

template <class Number>
void Wire::carry(Number* values, std::size_t count) const {
  if (mode_ != Mode::add) return copy(values, count * sizeof(Number));
  const char* from = *next_;
  for (std::size_t i = 0; i < count; ++i) {
    Number term = 0;
    std::memcpy(&term, from + i * sizeof term, sizeof term);
    values[i] += term;
  }
  *next_ += count * sizeof(Number);
}

void Wire::numbers(float* values, std::size_t count) const { carry(values, count); }
void Wire::numbers(double* values, std::size_t count) const { carry(values, count); }

// On the wire, lane 0 is that of the row's first rating. In the solver, it is that of the next.
void Wire::lanes(kernels::LaneSum& sum) const {
  const std::size_t count = kernels::lane_count();
  const std::size_t turn = position_ % count;
  carry(sum.lanes.data() + count - turn, turn);
  carry(sum.lanes.data(), count - turn);
}

}  // namespace rankfold
