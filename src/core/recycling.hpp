#pragma once

#include <cstddef>
#include <map>

namespace rankfold {

/// While it lives, the large Buffers that this thread frees serve for its later ones of the same
/// size. The kernel takes several times as long to supply fresh pages as we take to zero old ones.
/// What is kept and what is in use together never exceed the most that was in use.
class Recycling {
 public:
  Recycling();
  Recycling(const Recycling&) = delete;
  Recycling& operator=(const Recycling&) = delete;
  ~Recycling();

  /// Pages with any contents, or null once there is room for fresh ones.
  void* take(std::size_t bytes);
  void keep(void* pages, std::size_t bytes) { kept_.emplace(bytes, pages); }

 private:
  void free_smallest();

  Recycling* previous_;
  std::multimap<std::size_t, void*> kept_;
  std::size_t room_ = 0;  ///< Freed, and not used again since.
};

}  // namespace rankfold
