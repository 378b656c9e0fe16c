#include "ingest/text/share_reader.hpp"

#include "core/parallel.hpp"

namespace rankfold::text {

ShareReader::ShareReader(std::span<const InputFile> files, Range share, ReadOptions options)
    : files_(files),
      blocks_(files, share),
      options_(std::move(options)),
      data_lines_(files.size()) {
  Count start = 0;
  for (const InputFile& file : files) {
    if (!file.is_compressed()) plain_bytes_ += Range{start, start + file.size}.within(share).size();
    start += file.size;
  }
}

Count ShareReader::ratings_left() const {
  if (plain_bytes_read_ == 0 || plain_bytes_read_ >= plain_bytes_) return 0;
  // Later lines may be longer, as they are in a file that is sorted by numeric ids.
  const double per_byte =
      0.6 * static_cast<double>(plain_ratings_read_) / static_cast<double>(plain_bytes_read_);
  return static_cast<Count>(per_byte * static_cast<double>(plain_bytes_ - plain_bytes_read_));
}

Tally ShareReader::next(std::vector<RatingBatch>& batches) {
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
    batches[index].file = task.blocks[0].file - files_.data();
  });
  Tally total;
  for (Task& task : std::span(tasks_).first(count)) {
    for (std::size_t i = 0; i < task.blocks.size(); ++i) {
      BlockTally& tally = task.tallies[i];
      tally.first_bad.file = task.blocks[i].file - files_.data();
      total += tally;
      data_lines_[tally.first_bad.file] += tally.data_lines;
      if (task.blocks[i].file->is_compressed()) continue;
      plain_bytes_read_ += task.blocks[i].text().size();
      plain_ratings_read_ += tally.kept;
    }
  }
  if (count == 0) tasks_.clear();
  return total;
}

bool ShareReader::fill(Task& task) {
  task.blocks.resize(1);
  return blocks_.next(task.blocks[0], batch_bytes);
}

}  // namespace rankfold::text
