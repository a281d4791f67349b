#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

namespace rowlift {

// Growable bytes that can be written in place, without the zero fill of std::string::resize.
class Buffer {
 public:
  static constexpr size_t kKeptBytes = size_t{1} << 20;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  // Makes room for `count` more bytes. Write there, then call advance() or end_at().
  char* room(size_t count) {
    if (capacity_ - size_ < count || !data_) grow(count);
    return data_.get() + size_;
  }
  void advance(size_t count) { size_ += count; }
  void end_at(const char* end) { size_ = static_cast<size_t>(end - data_.get()); }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void append(char byte) {
    *room(1) = byte;
    ++size_;
  }

  void truncate(size_t size) { size_ = size; }
  void shrink_to_fit() {
    if (size_ > 0) resize_storage(size_);
  }
  // Also gives back the memory that one huge value left behind.
  void clear(size_t kept_bytes = kKeptBytes) {
    if (capacity_ > kept_bytes) *this = Buffer();
    size_ = 0;
  }

  char* data() { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  std::string_view view() const { return {data_.get(), size_}; }
  std::string_view slice(size_t begin, size_t end) const {
    return {data_.get() + begin, end - begin};
  }

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  [[gnu::cold, gnu::noinline]] void grow(size_t count) {
    resize_storage(std::max({size_ + count, capacity_ * 2, size_t{64}}));
  }

  void resize_storage(size_t capacity) {
    char* old = data_.release();
    char* grown = static_cast<char*>(std::realloc(old, capacity));
    data_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }

  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace rowlift
