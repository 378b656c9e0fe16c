#include "ingest/decode/table_reader.hpp"

#include <fcntl.h>

#include <deque>

#include "core/attention.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/record.hpp"
#include "core/units.hpp"
#include "ingest/decode/batches.hpp"
#include "ingest/plan/guess.hpp"
#include "ingest/plan/separator.hpp"
#include "ingest/sources/frame/frame.hpp"

namespace rankfold::ingest {

/// The pieces of a rank's share, in order. Making a piece can be work too, as for compressed text,
/// so each thread opens a file and makes some ahead.
class TableReader::Queue {
 public:
  struct Entry {
    std::size_t file;
    std::shared_ptr<Source> source;
    Piece piece;
  };

  explicit Queue(const TableReader& reader) : reader_(reader) {}

  std::vector<Entry> next_round() {
    const std::size_t threads = thread_count();
    std::vector<Entry> round;
    while (round.size() < threads && (!open_.empty() || open_more(threads))) {
      Stream& first = open_.front();
      fill(first, threads - round.size());
      for (; !first.ready.empty() && round.size() < threads; first.ready.pop_front())
        round.push_back({first.file, first.source, std::move(first.ready.front())});
      if (first.ready.empty() && !first.next) open_.pop_front();
    }
    return round;
  }

 private:
  /// About 128 MiB of text for each thread, where there are several compressed files.
  static constexpr std::size_t most_ahead = 32;

  struct Stream {
    std::size_t file;
    Range own;
    std::shared_ptr<Source> source{};
    Pieces next{};  ///< Null once it has ended.
    std::deque<Piece> ready{};
  };

  bool open_more(std::size_t threads) {
    for (; next_file_ < reader_.plans_.size() && open_.size() < threads; ++next_file_) {
      const TablePlan& plan = reader_.plans_[next_file_];
      const Range own = Range{start_, start_ + plan.size}.within(reader_.share);
      if (!own.empty() && !plan.is_empty())
        open_.push_back({next_file_, {own.begin - start_, own.end - start_}});
      start_ += plan.size;
    }
    parallel_for(open_.size(), [&](std::size_t index, int) {
      Stream& stream = open_[index];
      stream.source = reader_.open(stream.file);
      reader_.in_file(stream.file, [&] {
        stream.next = stream.source->read(reader_.plans_[stream.file], stream.own);
      });
      if (open_.size() > 1) fill(stream, most_ahead);
    });
    return !open_.empty();
  }

  void fill(Stream& stream, std::size_t count) const {
    reader_.in_file(stream.file, [&] {
      while (stream.next && stream.ready.size() < count) {
        std::optional<Piece> piece = stream.next();
        if (piece) stream.ready.push_back(std::move(*piece));
        if (!piece) stream.next = nullptr;
      }
    });
  }

  const TableReader& reader_;
  std::deque<Stream> open_;
  std::size_t next_file_ = 0;
  Count start_ = 0;
};

TableReader::TableReader(const Communicator& comm, std::span<const DataFile> files,
                         const ReadOptions& options)
    : comm_(comm),
      files_(files.begin(), files.end()),
      most_bad_lines_(options.rules.bad_lines_to_read()),
      are_features_(options.are_features) {
  parse_separator(options.separator);
  const Range own = comm.share_of(files.size());
  std::vector<TablePlan> mine(own.size());
  agree([&] {
    for (const DataFile& file : files.subspan(own.begin, own.size())) watch_.add(file.path);
    parallel_for(own.size(), [&](std::size_t index, int) {
      const std::size_t file = own.begin + index;
      mine[index] = plan_of(file, *open(file), options);
      mine[index].size = FileStamp::of(File(files[file].path, O_RDONLY)).size;
    });
  });
  for (const std::string& record : all_texts(comm, to_record(mine)))
    std::ranges::move(from_record<std::vector<TablePlan>>(record), std::back_inserter(plans_));
  if (!options.are_features) check_parts_agree(files_, plans_);

  Count total = 0;
  for (const TablePlan& plan : plans_) total += plan.size;
  share = comm.share_of(total);
  comm.agree([&] {
    // This node may read a copy of its own, which the rank that planned the file does not see.
    for (Count file = 0, start = 0; file < files.size(); start += plans_[file++].size) {
      if (!Range{start, start + plans_[file].size}.within(share).empty())
        watch_.add(files[file].path);
    }
  });
}

/// The first rank with lines plans for all, or else the first with columns.
TableReader::TableReader(const Communicator& comm, FrameReader& frame, const ReadOptions& options)
    : comm_(comm),
      files_(1),
      plans_(1),
      most_bad_lines_(options.rules.bad_lines_to_read()),
      are_features_(options.are_features) {
  std::shared_ptr<FrameSource> source;
  comm.agree([&] { frame_ = source = std::make_shared<FrameSource>(frame, comm.rank()); });
  const FrameReader::Head& head = source->head;
  const Count ranks = comm.size();
  const Count place = head.lines > 0 ? 0 : head.width > 0 ? ranks : 2 * ranks;
  const int first = narrow<int>(comm.min(place + comm.rank()) % ranks);
  TablePlan& chosen = plans_[0];
  comm.agree([&] {
    if (comm.rank() != first) return;
    chosen = plan_of(0, *source, options);
    chosen.facts.has_values = chosen.facts.has_values || chosen.is_empty();
    for (const auto& [column, use, takes_lists] : chosen.wanted) {
      if (use == FrameReader::Use::users)
        chosen.facts.id_types.users = source->fetch(column, use).type;
      if (use == FrameReader::Use::items)
        chosen.facts.id_types.items = source->fetch(column, use).type;
      if (use == FrameReader::Use::times) chosen.facts.zone = source->fetch(column, use).zone;
    }
  });
  if (ranks > 1) {
    std::string record = to_record(chosen);
    const std::string names = fmt::format("{} {}", head.width, fmt::join(head.names, "\n"));
    std::string expected = names;
    comm.broadcast(record, first);
    comm.broadcast(expected, first);
    chosen = from_record<TablePlan>(record);
    comm.agree([&] {
      if (head.lines > 0 && names != expected)
        refuse("ranks {} and {} passed tables with different columns", first, comm.rank());
    });
  }
  share = {0, chosen.size = head.lines};
}

std::shared_ptr<Source> TableReader::open(std::size_t file) const {
  return frame_ ? frame_ : kind_named(files_[file].source).open(files_[file].path);
}

/// What looks like bad input may come of a change to a file.
void TableReader::agree(const std::function<void()>& work) const {
  try {
    comm_.agree(work);
  } catch (const Error&) {
    comm_.agree([&] { watch_.check(); });
    throw;
  }
}

void TableReader::in_file(std::size_t file, const std::function<void()>& work) const {
  try {
    work();
  } catch (const BadLine& fault) {
    refuse("{}: {}", place_of({file, fault.place()}), fault.what());
  }
}

std::string TableReader::place_of(const Tally::Fault& fault) const {
  watch_.check();
  return files_[fault.file].path + open(fault.file)->describe(fault.place);
}

TablePlan TableReader::plan_of(std::size_t file, Source& source, const ReadOptions& options) const {
  TablePlan made;
  in_file(file, [&] {
    const Sample sample = source.sample(parse_separator(options.separator));
    try {
      made = guess(sample, files_[file], options);
    } catch (const Error& error) {
      if (frame_) throw;
      refuse("{}: {}", files_[file].path, error.what());
    }
  });
  return made;
}

void TableReader::give(std::size_t file, const Piece& piece, Receiver& receiver,
                       const std::function<bool(const ColumnBatch&)>& take) const {
  const std::span<const std::string> values = files_[file].values;
  std::vector<std::int32_t> zeros;
  receiver.take = [&](ColumnBatch& batch) {
    batch.columns.resize(plans_[file].names.size());
    if (!values.empty()) zeros.resize(batch.size);
    for (std::size_t i = 0; i < values.size(); ++i)
      std::span(batch.columns).last(values.size())[i] = {values.subspan(i, 1), zeros};
    try {
      return take(batch);
    } catch (const Error& error) {
      if (frame_) throw;
      refuse("{}: {}", files_[file].path, error.what());
    }
  };
  in_file(file, [&] { piece.read(receiver); });
}

void TableReader::read(const std::function<void(Task&)>& decode,
                       const std::function<bool(std::span<const Tally>)>& deliver) {
  Queue queue(*this);
  std::deque<Receiver> receivers;
  std::vector<Count> records(plans_.size());
  Count bad = 0;
  Count told = 0;
  size_read_ = 0;
  while (true) {
    std::vector<Tally> tallies;
    agree([&] {
      const std::vector<Queue::Entry> round = queue.next_round();
      receivers.resize(round.size(), {.most_bad_lines = most_bad_lines_});
      parallel_for(round.size(), [&](std::size_t slot, int) {
        const Queue::Entry& entry = round[slot];
        Receiver& receiver = receivers[slot];
        receiver.tally = {};
        Task task{slot, entry.file, plans_[entry.file], receiver.tally,
                  [&](const auto& take) { give(entry.file, entry.piece, receiver, take); }};
        decode(task);
      });
      for (std::size_t slot = 0; slot < round.size(); ++slot) {
        Tally& tally = tallies.emplace_back(receivers[slot].tally);
        tally.first_bad.file = round[slot].file;
        records[round[slot].file] += tally.records;
        bad += tally.bad;
        size_read_ += round[slot].piece.size;
      }
    });
    if (!comm_.any(!tallies.empty())) break;
    if (!deliver(tallies)) return;
    const Count percent = 100 * size_read_ / std::max<Count>(share.size(), 1);
    if (comm_.is_root() && percent < 100 && std::exchange(told, percent) != percent)
      Attention::note_reading(static_cast<double>(percent) / 100,
                              fmt::format("reading: {}%", percent));
  }
  if (frame_) return;
  comm_.agree([&] { watch_.check(); });
  check_declared(std::move(records), bad);
}

/// Matrix Market files say how many entries they have, which shows up a file that was cut off.
void TableReader::check_declared(std::vector<Count> records, Count bad) const {
  comm_.sum_in_place(records);
  bad = comm_.sum(bad);
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const Count declared = plans_[i].declared.entries;
    if (records[i] <= declared && declared <= records[i] + bad) continue;
    refuse("{}: the size line declares {} entries, but there are {}{}", files_[i].path,
           format_count(declared), format_count(records[i]),
           records[i] < declared ? "; the file is cut off" : "");
  }
}

double TableReader::growth() const {
  const auto is_like_first = [&](const TablePlan& plan) {
    return plan.is_empty() || plan.facts.description == plans_[0].facts.description;
  };
  if (size_read_ == 0 || size_read_ >= share.size() || !std::ranges::all_of(plans_, is_like_first))
    return 1;
  // Later lines may be longer, as they are in a file that is sorted by numeric ids.
  return 1 + 0.6 * static_cast<double>(share.size() - size_read_) / static_cast<double>(size_read_);
}

}  // namespace rankfold::ingest
