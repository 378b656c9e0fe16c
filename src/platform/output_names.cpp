#include "platform/output_names.hpp"

#include "core/error.hpp"

namespace rankfold {

NamedFormat format_named(const Path& path) {
  constexpr std::array<std::pair<std::string_view, NamedFormat>, 6> extensions{
      {{".tsv ", NamedFormat::tsv},
       {".csv ", NamedFormat::csv},
       {".jsonl .ndjson ", NamedFormat::json_lines},
       {".parquet .parq .pq ", NamedFormat::parquet},
       {".h5 .hdf5 .hdf ", NamedFormat::hdf5},
       {".json .gz .gzip .zst .zstd .bz2 .xz .lz4 .snappy .zip .7z .tar .tgz .xls .xlsx .ods .orc "
        ".avro .arrow .feather .ipc .npy .npz .pkl .pickle .mtx .mat .rds .db .sqlite .sql .xml "
        ".html .yaml .yml .pdf .onnx .pt .safetensors ",
        NamedFormat::other}}};
  std::string extension = (path.has_filename() ? path : path.parent_path()).extension();
  for (char& byte : extension) byte = byte >= 'A' && byte <= 'Z' ? char(byte - 'A' + 'a') : byte;
  for (const auto& [list, format] : extensions) {
    if (!extension.empty() && list.find(extension + ' ') != list.npos) return format;
  }
  return NamedFormat::none;
}

void check_hdf5_name(const Path& path) {
  const NamedFormat named = format_named(path);
  if (named == NamedFormat::none || named == NamedFormat::hdf5) return;
  refuse("{}: this output is HDF5, not {}; name an .h5 file", path.string(),
         path.extension().string());
}

}  // namespace rankfold
