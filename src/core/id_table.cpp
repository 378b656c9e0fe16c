#include "core/id_table.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <utility>

#include "core/assert.hpp"
#include "core/hash.hpp"

namespace rankfold {
namespace {

/// Hashes and compares numbers by the ids that they stand for, so that no id is stored twice.
struct ById {
  using is_transparent = void;
  const IdList* ids;

  [[nodiscard]] std::string_view text(RowNumber number) const { return (*ids)[number]; }
  [[nodiscard]] static std::string_view text(std::string_view id) { return id; }

  // Seeded apart from the buckets: the ids that one rank owns share the top bits of that hash.
  std::size_t operator()(const auto& key) const { return hash_bytes(text(key), 1); }
  bool operator()(const auto& a, const auto& b) const { return text(a) == text(b); }
};

}  // namespace

struct IdTable::State {
  IdList ids;
  absl::flat_hash_map<std::uint64_t, RowNumber> short_ids;  ///< Keyed by length and bytes.
  absl::flat_hash_set<RowNumber, ById, ById> long_ids{0, ById{&ids}, ById{&ids}};
};

IdTable::IdTable() : state_(std::make_unique<State>()) {}
IdTable::IdTable(IdTable&&) noexcept = default;
IdTable& IdTable::operator=(IdTable&&) noexcept = default;
IdTable::~IdTable() = default;

RowNumber IdTable::intern(std::string_view id) {
  IdList& ids = state_->ids;
  const auto next = narrow<RowNumber>(ids.size());
  if (id.size() < sizeof(std::uint64_t)) {
    std::uint64_t key = id.size();
    for (const char byte : id) key = (key << 8U) | static_cast<unsigned char>(byte);
    const auto [slot, is_new] = state_->short_ids.try_emplace(key, next);
    if (is_new) ids.push_back(id);
    return slot->second;
  }
  return *state_->long_ids.lazy_emplace(id, [&](const auto& construct) {
    ids.push_back(id);
    construct(next);
  });
}

RowNumber IdTable::append(std::string_view id) {
  state_->ids.push_back(id);
  return narrow<RowNumber>(state_->ids.size() - 1);
}

const IdList& IdTable::ids() const { return state_->ids; }

IdList IdTable::take() {
  state_->short_ids.erase(state_->short_ids.begin(), state_->short_ids.end());
  state_->long_ids.erase(state_->long_ids.begin(), state_->long_ids.end());
  return std::exchange(state_->ids, {});
}

}  // namespace rankfold
