#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "core/assert.hpp"

namespace rankfold {

namespace detail {
void* allocate_zeroed(std::size_t bytes);

/// Who keeps a Buffer's memory.
enum class Home : std::uint8_t { process, lender, process_until_spilled, file };

void* allocate_spillable(std::size_t bytes, Home& home);
void spill(void* memory, std::size_t bytes, Home& home);
void release(void* memory, std::size_t bytes, Home home);
}  // namespace detail

/// A zeroed array aligned to a cache line. A large one is mapped straight from the kernel, on huge
/// pages if possible: it costs nothing until touched, and freeing it lowers the memory in use.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(detail::allocate_zeroed(size * sizeof(T)))),
        size_(size),
        capacity_(size) {}
  explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
    std::copy(values.begin(), values.end(), data_);
  }
  Buffer(const Buffer& that)
      : Buffer(that.home_ > detail::Home::lender ? spillable(that.size_) : Buffer(that.size_)) {
    std::copy(that.begin(), that.end(), data_);
  }
  Buffer(Buffer&& that) noexcept { swap(that); }
  Buffer& operator=(Buffer that) noexcept {
    swap(that);
    return *this;
  }
  ~Buffer() { detail::release(data_, capacity_ * sizeof(T), home_); }

  /// One that lies in a file if memory is short (see Overflow). It is for what grows with the
  /// ratings, and is written and read mostly in order.
  static Buffer spillable(std::size_t size) {
    Buffer buffer;
    buffer.data_ = static_cast<T*>(detail::allocate_spillable(size * sizeof(T), buffer.home_));
    buffer.size_ = buffer.capacity_ = size;
    return buffer;
  }

  /// Moves a spillable one to a file now, at the same address. Others may read it meanwhile.
  void spill() const { detail::spill(data_, capacity_ * sizeof(T), home_); }

  /// In memory that somebody else keeps and frees.
  static Buffer borrowing(std::span<T> memory) {
    Buffer buffer;
    buffer.data_ = memory.data();
    buffer.size_ = buffer.capacity_ = memory.size();
    buffer.home_ = detail::Home::lender;
    return buffer;
  }

  /// Changes the size. Within the largest size so far, the contents stay; past it they are lost.
  void resize_for_overwrite(std::size_t size) {
    if (size > capacity_) {
      const std::size_t capacity = std::max(size, 2 * capacity_);
      *this = Buffer();
      *this = Buffer(capacity);
    }
    size_ = size;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) {
    RANKFOLD_ASSERT(i < size_);
    return data_[i];
  }
  const T& operator[](std::size_t i) const {
    RANKFOLD_ASSERT(i < size_);
    return data_[i];
  }

 private:
  void swap(Buffer& that) noexcept {
    std::swap(data_, that.data_);
    std::swap(size_, that.size_);
    std::swap(capacity_, that.capacity_);
    std::swap(home_, that.home_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  mutable detail::Home home_ = detail::Home::process;
};

}  // namespace rankfold
