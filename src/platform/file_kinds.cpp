#include "platform/file_kinds.hpp"

#include <fcntl.h>

#include "core/error.hpp"

namespace rankfold {
namespace {

std::string first_bytes(const Path& path, std::size_t count) {
  std::error_code ignored;  // Opening a pipe would wait for its writer.
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  try {
    std::string bytes(count, '\0');
    bytes.resize(File(path, O_RDONLY).read_at(0, bytes));
    return bytes;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool file_starts_with(const Path& path, std::string_view bytes) {
  return first_bytes(path, bytes.size()) == bytes;
}

bool is_training_log(const Path& path) {
  const std::string head = first_bytes(path, 256);
  return head.starts_with(R"({"sweep":)") && head.find(R"(,"objective":)") != std::string::npos;
}

bool is_hidden(const Path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_');
}

}  // namespace rankfold
