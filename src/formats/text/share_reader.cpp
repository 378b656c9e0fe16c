#include "formats/text/share_reader.hpp"

#include "core/parallel.hpp"

namespace rankfold::text {

ShareReader::ShareReader(std::span<const InputFile> files, Range share, const ReadOptions& options)
    : files_(files), share_(share), options_(options), tallies_(files.size()) {
  Count start = 0;
  for (const InputFile& file : files) {
    if (!file.gzip) plain_bytes_ += Range{start, start + file.size}.within(share).size();
    start += file.size;
  }
}

Count ShareReader::ratings_at_least() const {
  Count ratings = 0;
  for (const Tally& tally : tallies_) ratings += tally.data_lines - tally.missing;
  if (plain_bytes_read_ == 0 || plain_bytes_read_ >= plain_bytes_) return ratings;
  // Later lines may be longer, as they are in a file that is sorted by numeric ids.
  const double per_byte =
      0.6 * static_cast<double>(plain_ratings_read_) / static_cast<double>(plain_bytes_read_);
  return ratings +
         static_cast<Count>(per_byte * static_cast<double>(plain_bytes_ - plain_bytes_read_));
}

void ShareReader::next(std::vector<RatingBatch>& batches) {
  std::size_t count = 0;
  for (; count < static_cast<std::size_t>(thread_count()); ++count) {
    if (count == tasks_.size()) tasks_.push_back({BlockParser(options_)});
    if (!fill(tasks_[count])) break;
  }
  batches.resize(count);
  parallel_for(count, [&](std::size_t index, int) {
    Task& task = tasks_[index];
    task.tallies.clear();
    for (const Block& block : task.blocks) {
      try {
        task.tallies.push_back(task.parser.parse(block));
      } catch (const BadLine& fault) {
        refuse_line(*block.file, fault);
      }
    }
    task.parser.finish(batches[index]);
  });
  for (const Task& task : std::span(tasks_).first(count)) {
    for (std::size_t i = 0; i < task.blocks.size(); ++i) {
      Tally& total = tallies_[task.blocks[i].file - files_.data()];
      total.data_lines += task.tallies[i].data_lines;
      total.missing += task.tallies[i].missing;
      if (task.blocks[i].file->gzip) continue;
      plain_bytes_read_ += task.blocks[i].text().size();
      plain_ratings_read_ += task.tallies[i].data_lines - task.tallies[i].missing;
    }
  }
  if (count == 0) tasks_.clear();
}

bool ShareReader::fill(Task& task) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; bytes < batch_bytes; ++count) {
    if (count == task.blocks.size()) task.blocks.emplace_back();
    Block& block = task.blocks[count];
    if (!read_block(block, batch_bytes - bytes)) break;
    bytes += block.text().size();
    // Among many small files, each block must not keep the room that it once needed for a large
    // one.
    if (block.text().size() < block.padded_text.capacity() / 4) block.padded_text.shrink_to_fit();
  }
  task.blocks.resize(count);
  return count > 0;
}

bool ShareReader::read_block(Block& block, std::size_t size) {
  for (; file_ < files_.size(); file_start_ += files_[file_++].size) {
    try {
      if (!reader_) open_file();
      if (reader_ && reader_->next(block, size)) return true;
    } catch (const BadLine& fault) {
      refuse_line(files_[file_], fault);
    }
    reader_.reset();
  }
  return false;
}

/// Opens the current file if it has data and any of it is in the share.
void ShareReader::open_file() {
  const InputFile& file = files_[file_];
  if (file.layout.description.empty()) return;
  const Range mine = Range{file_start_, file_start_ + file.size}.within(share_);
  if (file.gzip && mine.contains(file_start_ + file.size / 2)) {
    reader_.emplace(file, Range{0, std::numeric_limits<Count>::max()});
  } else if (!file.gzip && !mine.empty()) {
    reader_.emplace(file, Range{mine.begin - file_start_, mine.end - file_start_});
  }
}

}  // namespace rankfold::text
