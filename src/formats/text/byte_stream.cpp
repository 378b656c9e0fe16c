#include "formats/text/byte_stream.hpp"

#include <fcntl.h>
#include <zlib.h>

#include "core/error.hpp"

namespace rankfold::text {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;

}  // namespace

/// Decompresses one gzip member after another. zlib's own gzread() would do, but for taking
/// anything that follows a member and is not one as the end of the file.
class ByteStream::Inflater {
 public:
  explicit Inflater(const File& file) : file_(file) {
    constexpr int gzip_only = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, gzip_only) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Fills `bytes` unless the data ends. A fault counts only if it keeps them from being filled.
  std::size_t read(std::span<char> bytes) {
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = static_cast<uInt>(bytes.size());
    while (stream_.avail_out > 0 && fault_ == nullptr && step()) {
    }
    const std::size_t count = bytes.size() - stream_.avail_out;
    produced_ += count;
    if (count < bytes.size() && fault_ != nullptr) throw BadLine(produced_, fault_);
    return count;
  }

 private:
  /// False at the end of the data.
  bool step() {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
      stream_.avail_in = static_cast<uInt>(file_.read_at(consumed_, input_));
      consumed_ += stream_.avail_in;
    }
    if (between_members_ && stream_.avail_in == 0) return false;
    if (between_members_ && *stream_.next_in == 0) {  // Padding, which gzip itself allows.
      ++stream_.next_in;
      --stream_.avail_in;
      return true;
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&stream_);
    } else if (status == Z_BUF_ERROR) {
      fault_ = "the gzip data is cut off; copy or download the file again";
    } else if (status != Z_OK) {
      fault_ = "the gzip data is damaged; copy or download the file again";
    }
    return true;
  }

  const File& file_;
  z_stream stream_{};
  std::vector<char> input_ = std::vector<char>(chunk_bytes);
  Count consumed_ = 0;
  Count produced_ = 0;
  bool between_members_ = false;
  const char* fault_ = nullptr;
};

ByteStream::ByteStream(const InputFile& file, Count offset)
    : file_(file.path, O_RDONLY), offset_(offset), size_(file.size) {
  if (!file.gzip) return;
  inflater_ = std::make_unique<Inflater>(file_);
  std::string skipped;
  append_to(skipped, offset);
}

ByteStream::~ByteStream() = default;

bool ByteStream::append_to(std::string& text, std::size_t count) {
  const std::size_t start = text.size();
  text.resize(start +
              (inflater_ ? count : Range{0, size_}.within({offset_, offset_ + count}).size()));
  const std::span<char> room = std::span(text).subspan(start);
  const std::size_t filled = inflater_ ? inflater_->read(room) : file_.read_at(offset_, room);
  offset_ += filled;
  text.resize(start + filled);
  return filled == count;
}

InputFile examine(const Path& path) {
  std::error_code error;
  const Count size = std::filesystem::file_size(path, error);
  if (error) refuse("{}: cannot read: {}", path.string(), error.message());
  std::string magic(2, '\0');
  File(path, O_RDONLY).read_at(0, magic);
  return {.path = path, .size = size, .gzip = magic == "\x1F\x8B"};
}

void refuse_line(const InputFile& file, const BadLine& fault) {
  ByteStream stream(file, 0);
  Count line = 1;
  std::string chunk(1, '\0');  // It starts with the last byte of the chunk before.
  for (Count left = fault.offset(); left > 0; left -= std::min<Count>(left, chunk_bytes)) {
    chunk.erase(0, chunk.size() - 1);
    stream.append_to(chunk, std::min<Count>(left, chunk_bytes));
    for (std::size_t i = 1; i < chunk.size(); ++i) {
      line += Count{chunk[i] == '\r'} + (Count{chunk[i] == '\n'} & Count{chunk[i - 1] != '\r'});
    }
  }
  refuse("{}:{}: {}", file.path, line, fault.what());
}

}  // namespace rankfold::text
