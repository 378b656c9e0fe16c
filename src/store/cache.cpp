#include "store/cache.hpp"

namespace rankfold {

std::shared_ptr<Cache::Entry> Cache::use(const std::string& key) {
  const ProcessLock<Cache> lock;
  std::shared_ptr<Entry>& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  entry->last_use = ++uses_;
  return entry;
}

Count Cache::room(Count budget) const { return budget - std::min(pinned_.load(), budget / 2); }

void Cache::make_room(Entry& newcomer, const Terms& terms) {
  std::vector<std::shared_ptr<Entry>> dropped;  // They are freed after the lock.
  const ProcessLock<Cache> lock;
  newcomer.bytes = terms.bytes;
  newcomer.last_use = ++uses_;
  std::map<Count, std::string, std::greater<>> latest_first;
  for (const auto& [key, entry] : entries_) latest_first[entry->last_use] = key;
  Count bytes = 0;
  for (const auto& [last_use, key] : latest_first) {
    const Count size = entries_[key]->bytes;
    if (bytes + size <= room(terms.budget)) {
      bytes += size;
    } else {
      dropped.push_back(entries_.extract(key).mapped());
    }
  }
}

}  // namespace rankfold
