#include "store/spliced_array.hpp"

namespace rankfold {

SplicedArray::SplicedArray(const Hdf5Reader& file, const std::string& array)
    : shape_(file.shape(array)),
      read_([file, array, element = shape_.element](Range rows, void* out) {
        file.read(array, element, rows, out);
      }) {}

void SplicedArray::replace(Range old, const void* values, Count rows) {
  RANKFOLD_ASSERT(old.begin >= patches_.back().old_end);
  const Count begin = patches_.back().now.end + (old.begin - patches_.back().old_end);
  const char* bytes = static_cast<const char*>(values);
  patches_.push_back({{begin, begin + rows}, old.end, {bytes, bytes + rows * shape_.row_bytes()}});
  shape_.rows += rows - old.size();
}

void SplicedArray::read(Range rows, void* out) const {
  const std::size_t row_bytes = shape_.row_bytes();
  const auto place = [&](Range part) {
    return static_cast<char*>(out) + (part.begin - rows.begin) * row_bytes;
  };
  auto next = std::ranges::upper_bound(patches_, rows.begin, {},
                                       [](const Patch& patch) { return patch.now.begin; });
  for (;; ++next) {
    const Patch& patch = *std::prev(next);
    const bool is_last = next == patches_.end() || next->now.begin >= rows.end;
    if (const Range own = rows.within(patch.now); !own.empty()) {
      std::copy_n(&patch.bytes[(own.begin - patch.now.begin) * row_bytes], own.size() * row_bytes,
                  place(own));
    }
    if (const Range kept = rows.within({patch.now.end, is_last ? rows.end : next->now.begin});
        !kept.empty()) {
      const Count first = patch.old_end + (kept.begin - patch.now.end);
      read_({first, first + kept.size()}, place(kept));
    }
    if (is_last) return;
  }
}

void SplicedArray::write(Hdf5Writer& file, const Communicator& comm,
                         const std::string& array) const {
  file.array(array, shape_, comm.share_of(shape_.rows),
             [this](Range rows, void* out) { read(rows, out); });
}

}  // namespace rankfold
