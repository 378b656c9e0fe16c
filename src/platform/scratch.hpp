#pragma once

#include <optional>

#include "core/overflow.hpp"
#include "platform/runtime.hpp"

namespace rankfold {

/// Puts ratings that do not fit the memory into files without a name, and maps those. The kernel
/// then keeps as much of them in memory as it can spare, and frees the disk however the job ends.
/// A file's space is claimed before it is mapped, so a full disk is an Error.
class ScratchFiles final : public Overflow {
 public:
  /// While ratings are read, nobody knows yet what the job will need beside them.
  static constexpr double usual_share = 0.5;

  /// Ratings may take a `share` of the memory that all else leaves. Unless the user has named a
  /// folder, files go to the first of $TMPDIR, /var/tmp and the current one that is on a disk and
  /// takes them.
  explicit ScratchFiles(const Runtime& runtime, double share = usual_share)
      : runtime_(runtime), share_(share) {}

  [[nodiscard]] Count memory() const override { return runtime_.memory; }
  [[nodiscard]] bool has_room(Count bytes) const override;
  [[nodiscard]] Count cache_bytes() const override;
  [[nodiscard]] Count free_bytes() const override;
  void* map(void* place, std::size_t bytes) const override;

  /// Refuses a given folder that cannot take such files.
  void check() const;

  /// Empty if there is none.
  [[nodiscard]] Path folder() const;

 private:
  const Runtime& runtime_;
  double share_;
  mutable bool has_told_ = false;
};

}  // namespace rankfold
