#include "ingest/sources/text/first_lines.hpp"

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold::ingest {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t head_step = std::size_t{32} << 10U;
constexpr std::size_t longest_head = 4 * max_line_bytes;

struct Signature {
  std::string_view magic;
  std::string_view advice;
  std::size_t offset = 0;
};

constexpr std::string_view utf16 =
    "is UTF-16 text; save it as UTF-8, or use iconv -f UTF-16 -t UTF-8";

constexpr std::string_view numpy =
    "is a NumPy or SciPy .npz or .npy file; load it in Python and pass it to rankfold.train, or "
    "write "
    "a sparse matrix as Matrix Market with scipy.io.mmwrite";

constexpr std::array signatures{
    Signature{"\xFF\xFE", utf16},
    Signature{"\xFE\xFF", utf16},
    Signature{"\x93NUMPY", numpy},
    Signature{"PK\x03\x04",
              "is an xlsx workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
    Signature{"\xD0\xCF\x11\xE0", "is an Excel workbook; save the sheet as CSV"},
    Signature{"PAR1\x15", "is a Parquet file that was compressed as a whole; unpack it"},
    Signature{"ORC\n", "is an ORC file; write it as Parquet or CSV"},
    Signature{"Obj\x01", "is an Avro file; write it as Parquet or CSV"},
    Signature{"ARROW1\0"sv, "is an Arrow or Feather file; write it as Parquet or CSV"},
    Signature{"SQLite format 3\0"sv, "is an SQLite database; export its table as CSV"},
    Signature{"\x89HDF\r\n", "is an HDF5 file, such as a model, but a text file is needed here"},
    Signature{"1AY&SY", "is compressed with bzip2; unpack it, or compress it with gzip", 4},
    Signature{"\xFD\x37zXZ", "is compressed with xz; unpack it, or compress it with gzip"},
    Signature{"\x28\xB5\x2F\xFD", "is compressed twice; unpack it"},
    Signature{"\x1F\x8B", "is compressed twice; unpack it"},
    Signature{"ustar\0"sv, "is a tar archive; unpack it", 257},
    Signature{"ustar  \0"sv, "is a tar archive; unpack it", 257},
};

void refuse_unless_text(const TextFile& file, std::string_view head) {
  if (head.starts_with("PK\x03\x04") && head.substr(0, 128).find(".npy") != head.npos)
    refuse("{} {}", file.path, numpy);
  for (const auto& [magic, advice, offset] : signatures) {
    if (head.size() > offset && head.substr(offset).starts_with(magic)) {
      refuse("{} {}", file.path, advice);
    }
  }
  if (first_line(head).find('\0') != std::string_view::npos) {
    refuse("{} has NUL bytes, so it is binary or UTF-16; save it as UTF-8 text", file.path);
  }
}

/// The record at the start of `text`, under the one of `separators` that makes it longest.
std::string_view longest_record(std::string_view text,
                                std::span<const std::string_view> separators) {
  std::string_view longest = first_line(text);
  for (const std::string_view separator : separators) {
    const std::string_view record = CellSplitter(separator).record_at(text, 0);
    if (record.size() > longest.size()) longest = record;
  }
  return longest;
}

}  // namespace

std::vector<SampleRow> first_lines(const TextFile& file, std::string_view separator) {
  ByteStream stream(file, 0);
  std::string head;
  bool more = stream.append_to(head, head_step);
  refuse_unless_text(file, head);

  // Those that every line so far has, apart from lines with none of them.
  std::vector<std::string_view> separators{",", ";", "\t", "|", "\x01"};
  if (!separator.empty()) separators = {separator};
  std::vector<SampleRow> rows;
  std::size_t uncommented = 0;
  for (std::size_t start = 0; uncommented < sample_lines && (more || start < head.size());) {
    const std::string_view line = longest_record(std::string_view(head).substr(start), separators);
    const std::size_t end = start + line.size();
    if (line.size() > max_line_bytes) throw too_long(start);
    if (more &&
        (end == head.size() || (may_continue(line) && head.size() <= start + max_line_bytes))) {
      if (head.size() >= longest_head) break;
      more = stream.append_to(head, head.size());
      continue;
    }
    if (!trimmed(without_mark(line)).empty()) {
      rows.push_back({start, end, std::string(without_mark(line))});
      uncommented += may_be_comment(rows.back()) ? 0 : 1;
      const auto is_absent = [&](std::string_view one) { return line.find(one) == line.npos; };
      if (!may_be_comment(rows.back()) && !std::ranges::all_of(separators, is_absent))
        std::erase_if(separators, is_absent);
    }
    start = end + 1;
  }
  const auto is_comment = [](const SampleRow& row) { return is_plain_comment(trimmed(row.line)); };
  if (more && std::ranges::all_of(rows, is_comment)) {
    refuse("{} has no data in its first {}", file.path, format_size(longest_head));
  }
  return rows;
}

}  // namespace rankfold::ingest
