#include "ingest/sources/text/byte_stream.hpp"

#include <fcntl.h>
#include <zlib.h>
#include <zstd.h>

#include "core/error.hpp"

namespace rankfold::ingest {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;

}  // namespace

/// Decompresses one member or frame after another. zlib's own gzread() would do for gzip, but for
/// taking anything that follows a member and is not one as the end of the file.
class ByteStream::Inflater {
 public:
  Inflater(const File& file, Compression compression) : file_(file) {
    constexpr int gzip_only = 16 + MAX_WBITS;
    constexpr int longest_window_log = 31;  // Of zstd --long.
    if (compression == Compression::gzip) {
      if (inflateInit2(&gzip_, gzip_only) != Z_OK) throw std::bad_alloc();
    } else {
      zstd_ = ZSTD_createDCtx();
      if (zstd_ == nullptr) throw std::bad_alloc();
      ZSTD_DCtx_setParameter(zstd_, ZSTD_d_windowLogMax, longest_window_log);
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() {
    inflateEnd(&gzip_);
    ZSTD_freeDCtx(zstd_);
  }

  /// Fills `bytes` unless the data ends. A fault counts only if it keeps them from being filled.
  std::size_t read(std::span<char> bytes) {
    std::span<char> room = bytes;
    while (!room.empty() && fault_ == nullptr) {
      if (input_.empty()) input_ = std::span(buffer_).first(file_.read_at(consumed_, buffer_));
      if (input_.empty() && is_between_members_) break;
      const auto [taken, made] = zstd_ != nullptr ? step_zstd(room) : step_gzip(room);
      if (taken + made == 0 && fault_ == nullptr && !is_between_members_) fault_ = "cut off";
      consumed_ += taken;
      input_ = input_.subspan(taken);
      room = room.subspan(made);
    }
    produced_ += bytes.size() - room.size();
    if (!room.empty() && fault_ != nullptr) {
      throw BadLine(produced_, fmt::format("the {} data is {}; copy or download the file again",
                                           zstd_ != nullptr ? "zstd" : "gzip", fault_));
    }
    return bytes.size() - room.size();
  }

 private:
  using Step = std::pair<std::size_t, std::size_t>;  ///< The bytes taken and made.

  Step step_gzip(std::span<char> room) {
    if (is_between_members_ && input_[0] == 0) return {1, 0};  // Padding, which gzip allows.
    gzip_.next_in = reinterpret_cast<Bytef*>(input_.data());
    gzip_.avail_in = static_cast<uInt>(input_.size());
    gzip_.next_out = reinterpret_cast<Bytef*>(room.data());
    gzip_.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&gzip_, Z_NO_FLUSH);
    is_between_members_ = status == Z_STREAM_END;
    if (is_between_members_) inflateReset(&gzip_);
    if (!is_between_members_ && status != Z_OK && status != Z_BUF_ERROR) fault_ = "damaged";
    return {input_.size() - gzip_.avail_in, room.size() - gzip_.avail_out};
  }

  Step step_zstd(std::span<char> room) {
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(zstd_, &out, &in);
    is_between_members_ = status == 0;
    if (ZSTD_isError(status) != 0) fault_ = "damaged";
    return {in.pos, out.pos};
  }

  const File& file_;
  z_stream gzip_{};
  ZSTD_DCtx* zstd_ = nullptr;
  std::vector<char> buffer_ = std::vector<char>(chunk_bytes);
  std::span<char> input_;
  Count consumed_ = 0;
  Count produced_ = 0;
  bool is_between_members_ = false;
  const char* fault_ = nullptr;
};

ByteStream::ByteStream(const TextFile& file, Count offset)
    : file_(file.path, O_RDONLY), offset_(offset) {
  if (file.compression == Compression::none) return;
  inflater_ = std::make_unique<Inflater>(file_, file.compression);
  std::string skipped;
  append_to(skipped, offset);
}

ByteStream::~ByteStream() = default;

std::size_t ByteStream::read(std::span<char> bytes) {
  const std::size_t filled = inflater_ ? inflater_->read(bytes) : file_.read_at(offset_, bytes);
  offset_ += filled;
  return filled;
}

bool ByteStream::append_to(std::string& text, std::size_t count) {
  const std::size_t start = text.size();
  text.resize(start + count);
  text.resize(start + read(std::span(text).subspan(start)));
  return text.size() == start + count;
}

TextFile examine(const std::string& path) {
  TextFile found{path};
  std::string magic(4, '\0');
  File(path, O_RDONLY).read_at(0, magic);
  if (magic.starts_with("\x1F\x8B")) found.compression = Compression::gzip;
  // pzstd begins with a frame that is to be skipped.
  if (magic == "\x28\xB5\x2F\xFD" || magic == "\x50\x2A\x4D\x18")
    found.compression = Compression::zstd;
  return found;
}

Count line_at(const TextFile& file, Count offset) {
  ByteStream stream(file, 0);
  Count line = 1;
  std::string chunk(1, '\0');  // It starts with the last byte of the chunk before.
  for (Count left = offset; left > 0; left -= std::min<Count>(left, chunk_bytes)) {
    chunk.erase(0, chunk.size() - 1);
    stream.append_to(chunk, std::min<Count>(left, chunk_bytes));
    for (std::size_t i = 1; i < chunk.size(); ++i) {
      line += Count{chunk[i] == '\r'} + (Count{chunk[i] == '\n'} & Count{chunk[i - 1] != '\r'});
    }
  }
  return line;
}

}  // namespace rankfold::ingest
