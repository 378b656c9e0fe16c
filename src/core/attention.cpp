#include "core/attention.hpp"

#include <utility>

namespace rankfold {
namespace {

thread_local Listener* current = nullptr;

}  // namespace

Attention::Attention(Listener* listener) : previous_(std::exchange(current, listener)) {}
Attention::~Attention() { current = previous_; }

void Attention::heed() {
  if (current != nullptr && current->is_interrupted()) throw Interrupted();
}

void Attention::note_reading(double fraction, std::string_view text) {
  if (current != nullptr) current->reading(fraction, text);
}

}  // namespace rankfold
