#include "ingest/decode/batches.hpp"

#include "core/error.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {

BadLines::BadLines(const std::string& line, Count allowed, bool are_all)
    : Error(ExitCode::bad_input,
            are_all
                ? fmt::format("{} (no line can be read so; check the header, or choose with {})",
                              line, option::columns)
            : allowed == 0
                ? fmt::format("{} ({} leaves such lines out)", line, option::skip_bad_lines)
                : fmt::format("{} (there are more bad lines than {} allows)", line,
                              option::skip_bad_lines(allowed))),
      length_(line.size()) {}

Tally BatchSource::total() const {
  std::array counts{tally.kept, tally.missing, tally.comments, tally.bad, tally.totals};
  ranks.sum_in_place(counts);
  return {counts[0],
          counts[1],
          counts[2],
          counts[3],
          {.cause = counts[3] > 0 ? first_text(ranks, tally.first_bad.cause) : ""},
          counts[4]};
}

void BatchSource::check_bad_lines() const {
  if (ranks.sum(tally.bad) <= asked.rules.most_bad_lines) return;
  const Count first = ranks.min(Count(tally.bad > 0 ? ranks.rank() : ranks.size()));
  std::string line;
  ranks.agree([&] {
    if (first == Count(ranks.rank()))
      line = place_of(tally.first_bad) + ": " + tally.first_bad.cause;
  });
  throw BadLines(first_text(ranks, line), asked.rules.most_bad_lines, ranks.sum(tally.kept) == 0);
}

std::string first_text(const Communicator& comm, std::string text) {
  const auto first = static_cast<int>(comm.min(Count(text.empty() ? comm.size() : comm.rank())));
  if (first < comm.size()) comm.broadcast(text, first);
  return text;
}

std::vector<std::string> all_texts(const Communicator& comm, const std::string& text) {
  const Partition parts = comm.partition_of(text.size());
  std::string all(parts.total(), '\0');
  comm.all_gather(text.data(), all.data(), parts, 1);
  std::vector<std::string> texts(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank)
    texts[rank] = all.substr(parts.range(rank).begin, parts.range(rank).size());
  return texts;
}

}  // namespace rankfold
