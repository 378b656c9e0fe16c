#include "text/reading.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include "ingest/input_files.hpp"

namespace rankfold::test {

std::string lines_of(const RatingBatch& batch) {
  const auto id = [](const IdList& ids, RowNumber number) {
    return ids.size() == 0 ? "" : ids[number];
  };
  std::string lines;
  for (std::size_t i = 0; i < batch.entries.size(); ++i) {
    const Entry& entry = batch.entries[i];
    lines += fmt::format("{}|{}|{}", id(batch.ids.users, entry.row),
                         id(batch.ids.items, entry.column), entry.value);
    lines += batch.times.empty() ? "\n" : fmt::format("|{}\n", batch.times[i]);
  }
  return lines;
}

Reading read_input(const Path& input, const ReadOptions& options) {
  const auto source = open_files(world(), list_input_files(world(), {&input, 1}), options);
  std::string mine;
  source->for_each_batch([&](const RatingBatch& batch) { mine += lines_of(batch); });
  const std::vector<char> all = world().all_gather<char>(mine);
  return {
      {all.begin(), all.end()}, source->total(), source->facts().has_values, source->description()};
}

std::string zstd_compressed(std::string_view text) {
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
  return bytes;
}

std::string gzipped(std::string_view text) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = bytes.size();
  deflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return bytes;
}

}  // namespace rankfold::test
