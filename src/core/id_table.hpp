#pragma once

#include <memory>
#include <string_view>

#include "core/id_list.hpp"

namespace rankfold {

/// Numbers distinct ids 0, 1, 2 … in the order in which they first appear.
class IdTable {
 public:
  IdTable();
  IdTable(IdTable&&) noexcept;
  IdTable& operator=(IdTable&&) noexcept;
  ~IdTable();

  /// The number of `id`, which is added if it is new.
  RowNumber intern(std::string_view id);

  /// The number of a new id that the caller will remember. intern() does not find it.
  RowNumber append(std::string_view id);

  [[nodiscard]] const IdList& ids() const;

  /// Hands over the ids and leaves the table empty, with its hash slots ready for reuse.
  IdList take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
