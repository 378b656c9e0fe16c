#include "ingest/text/text_reader.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/text/separator.hpp"
#include "ingest/text/share_reader.hpp"
#include "ingest/text/sniff.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::text {
namespace {

/// `split` leaves the header in the first part only, and the others must not be read in an order
/// that contradicts it.
void check_parts_agree(std::span<const InputFile> files) {
  const auto is_table = [](const InputFile& file) {
    return file.layout.format == Format::table && file.layout.width > 1;
  };
  const auto order = [](const InputFile& file) {
    return std::span(file.layout.columns.positions).first(3);
  };
  const auto bare = std::ranges::find_if(
      files, [&](const InputFile& file) { return is_table(file) && file.layout.header.empty(); });
  if (bare == files.end()) return;
  for (const InputFile& file : files) {
    if (is_table(file) && !file.layout.header.empty() && file.layout.width == bare->layout.width &&
        !std::ranges::equal(order(file), order(*bare))) {
      refuse(
          "{} has no header, and the header of {} is not in the order user, item, rating; give "
          "positions with {}",
          bare->path, file.path, option::columns);
    }
  }
}

class TextSource final : public BatchSource {
 public:
  TextSource(const Communicator& comm, std::span<const DataFile> files, const ReadOptions& options)
      : BatchSource(comm, options),
        files_(examine_all(comm, files, watch,
                           [&](const DataFile& file) { return sniff(file, options); })),
        reader_(files_, comm.share_of(total_size(files_)), options) {
    std::vector<InputFacts> each;
    comm.agree([&] {
      const Range share = comm.share_of(total_size(files_));
      Count start = 0;
      for (const InputFile& file : files_) {
        // This node may read a copy of its own, which the rank that sniffed the file does not see.
        if (!Range{start, start + file.size}.within(share).empty()) watch.add(file.path);
        start += file.size;
        each.push_back(file.layout.facts);
      }
    });
    found = joined(each);
    check_parts_agree(files_);
  }

  void for_each_batch(const BatchVisitor& visit) override {
    read_in_rounds([&](auto& batches) { tally += reader_.next(batches); }, visit);
    check_entry_counts();
  }

  [[nodiscard]] Count ratings_at_least() const override {
    return tally.kept + reader_.ratings_left();
  }

 private:
  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const override {
    return line_at(files_[fault.file], fault.place);
  }

  /// Matrix Market files say how many entries they have, which shows up a file that was cut off.
  void check_entry_counts() const {
    std::vector<Count> counts = reader_.data_lines();
    ranks.sum_in_place(counts);
    const Count bad = ranks.sum(tally.bad);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const Count declared = files_[i].layout.declared.entries;
      if (counts[i] <= declared && declared <= counts[i] + bad) continue;
      refuse("{}: the size line declares {} entries, but there are {}{}", files_[i].path,
             format_count(declared), format_count(counts[i]),
             counts[i] < declared ? "; the file is cut off" : "");
    }
  }

  std::vector<InputFile> files_;
  ShareReader reader_;
};

}  // namespace
}  // namespace rankfold::text

namespace rankfold {

std::unique_ptr<BatchSource> open_text(const Communicator& comm, std::span<const DataFile> files,
                                       const ReadOptions& options) {
  text::parse_separator(options.separator);
  return std::make_unique<text::TextSource>(comm, files, options);
}

}  // namespace rankfold
