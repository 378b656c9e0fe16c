// Packed ratings against plain ones.

#include <map>

#include "core/random.hpp"
#include "data/packing/packing_assembler.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/console.hpp"
#include "platform/scratch.hpp"
#include "store/packed_array.hpp"
#include "support/mpi_test.hpp"

namespace rankfold::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

Numbers drawn(Random& random, Count count, unsigned width) {
  Numbers numbers(count);
  for (std::uint32_t& number : numbers)
    number = (Count{random.below(1U << 16U)} << 16U | random.below(1U << 16U)) >> (32 - width);
  return numbers;
}

NumberSource source_of(const Numbers& numbers, Count first = 0) {
  return [&numbers, first](Range some, std::uint32_t* out) {
    std::copy_n(numbers.data() + first + some.begin, some.size(), out);
  };
}

Range some_of(Random& random, Count size) {
  const Count begin = random.below(size);
  return Range{0, size}.within({begin, begin + random.below(1U << random.below(14))});
}

Numbers part(const Numbers& numbers, Range some) {
  return {numbers.data() + some.begin, numbers.data() + some.end};
}

void on_each_instruction_set(const std::function<void()>& work) {
  if (!world().is_root()) return;
  const ThreadCountScope threads(3);
  for (const std::string& name : kernels::instruction_sets()) {
    const kernels::InstructionSetScope scope(name);
    work();
  }
}

TEST(Packing, NumbersOfAnyWidthComeBack) {
  on_each_instruction_set([] {
    Random random({.seed = 1});
    for (unsigned width = 1; width <= 32; ++width) {
      const Numbers numbers = drawn(random, 20'000, width);
      BitArray array(numbers.size(), width);
      for (const Range some : {Range{0, 3}, {3, 3}, {3, 9001}, {9001, 20'000}})
        array.write(some, source_of(numbers));
      std::vector<float> levels(width <= 8 ? 1U << width : 0);
      std::iota(levels.begin(), levels.end(), 0.5F);
      for (int trial = 0; trial < 20; ++trial) {
        const Range some = some_of(random, numbers.size());
        Numbers found(some.size());
        array.read(some, found.data());
        ASSERT_EQ(found, part(numbers, some)) << width;
        ASSERT_EQ(array[some.begin], numbers[some.begin]);
        if (levels.empty()) continue;
        Buffer<float> values(round_up(some.size(), 16));
        kernels::decode(array.from(some.begin), some.size(), levels, values.data());
        for (Count j = 0; j < some.size(); ++j) ASSERT_EQ(values[j], levels[found[j]]);
      }
    }
  });
}

TEST(Packing, AnyColumnsComeBack) {
  on_each_instruction_set([] {
    Random random({.seed = 2});
    Numbers all;
    RatingColumns columns;
    for (const unsigned width : {1, 7, 15, 23, 31, 32}) {
      for (const Count row : {1, 20, 200, 5000}) {
        Numbers piece = drawn(random, 1 + random.below(9000), width);
        for (Count i = 0; i * row < piece.size(); ++i) {
          const Range own = Range{0, piece.size()}.chunk(i, row);
          std::sort(piece.data() + own.begin, piece.data() + own.end);
        }
        if (width == 32) piece.back() = no_row;
        columns.append(piece);
        all.insert(all.end(), piece.begin(), piece.end());
      }
    }
    RatingColumns::Reader reader(columns);
    for (int trial = 0; trial < 300; ++trial) {
      const Range some = some_of(random, all.size());
      const Buffer<RowNumber> copied = columns.read(some);
      ASSERT_EQ(Numbers(copied.begin(), copied.end()), part(all, some));
      const std::span ahead = reader.from(some, all.size());
      ASSERT_GE(ahead.size(), some.size());
      ASSERT_EQ(Numbers(ahead.begin(), ahead.end()),
                part(all, {some.begin, some.begin + ahead.size()}));
    }
    EXPECT_EQ(Numbers(columns.begin(), columns.end()), all);
  });
}

TEST(Packing, ReachesPastFourBillion) {
  if (!world().is_root()) return;
  // What lies before is mapped, but never touched.
  constexpr Count far = (Count{1} << 32U) + 5;
  BitArray array(far + 100, 3);
  array.write({far, far + 100}, [](Range some, std::uint32_t* out) {
    for (Count at = some.begin; at < some.end; ++at) *out++ = at % 7;
  });
  Numbers found(100);
  array.read({far, far + 100}, found.data());
  for (Count j = 0; j < 100; ++j) EXPECT_EQ(found[j], (far + j) % 7);
  EXPECT_EQ(array[far + 1], (far + 1) % 7);
  EXPECT_EQ(array[6], 0);
}

TEST(Packing, RanksShareTheWordsOfAFile) {
  const Scratch folder;
  Random random({.seed = 3});
  for (const Count count : {0, 1, 7, 100'000}) {
    std::map<unsigned, Numbers> arrays;
    const Path path = folder / std::to_string(count);
    Hdf5Writer writer(world(), {path}, "model");
    for (const unsigned width : {1, 3, 15, 31, 32}) {
      const Range mine = world().share_of(count);
      write_packed(writer, world(), std::to_string(width), width, mine.size(),
                   source_of(arrays[width] = drawn(random, count, width), mine.begin));
    }
    writer.publish();
    const Hdf5Reader file(world(), path, {}, Verify::on_reading);
    for (const auto& [width, numbers] : arrays) {
      for (const Range some : {Range{0, count}, {count / 3, count / 2}}) {
        Numbers found(some.size());
        read_packed(file, std::to_string(width), width, some, found.data());
        EXPECT_EQ(found, part(numbers, some));
      }
    }
  }
}

struct Case {
  Repeats repeats;
  bool is_coded;
  bool has_times;
  bool is_in_order;
};

TEST(Packing, WindowsInScratchFilesGiveThePlainMatrix) {
  if (!world().is_root()) return;
  const Communicator self = Communicator::alone();
  Console console(true);
  const Runtime runtime{.comm = self, .notify = {self, console}, .memory = 1 << 20};
  const ScratchFiles files(runtime);
  const ThreadCountScope threads(2);
  const Range rows{70, 9070};
  for (const Case& one :
       {Case{Repeats::last_stands, true, true, false}, {Repeats::add_up, false, false, true}}) {
    Random random({.seed = 4});
    std::vector<Entry> entries(1'200'000);
    std::vector<double> times(one.has_times ? entries.size() : 0);
    std::vector<Count> counts(rows.size());
    for (Count i = 0; i < entries.size(); ++i) {
      const Count row = one.is_in_order ? i / 140 : i % 2 * random.below(8000);
      entries[i] = {RowNumber(rows.begin + row), RowNumber(random.below(1U << (i % 19))),
                    static_cast<float>(random.below(3)) - 0.5F};
      if (one.has_times)
        times[i] = i % 50 == 0 ? NAN : 1.7e9 + static_cast<double>(random.below(99)) / 4;
      ++counts[row];
    }
    const std::vector<float> levels =
        one.is_coded ? std::vector{-0.5F, 0.5F, 1.5F} : std::vector<float>();
    const TimeGrid grid = grid_of(times.size(), [&](Count i) { return times[i]; });
    MatrixAssembler plain(rows, counts, levels, grid);
    plain.place(entries, times);
    const RatingMatrix expected = std::move(plain).finish(one.repeats);

    const OverflowScope overflow(&files);
    PackingAssembler packing(rows, counts, levels, grid, {one.repeats}, std::array<Count, 1>{1070});
    for (Count first = 0; first < entries.size(); first += 20'000) {
      packing.place(
          std::span(entries).subspan(first, 20'000),
          std::span(times).subspan(one.has_times ? first : 0, one.has_times ? 20'000 : 0));
    }
    const RatingMatrix found = std::move(packing).finish();
    EXPECT_GT(spillable_bytes().on_disk, found.size());
    ASSERT_EQ(found.offsets, expected.offsets);
    Count wrong = 0;
    found.for_each({0, found.size()}, [&](const Entry& entry, Count at) {
      wrong += entry.column != expected.columns[at] || entry.value != expected.values[at] ||
               std::bit_cast<Count>(found.times.or_none(at)) !=
                   std::bit_cast<Count>(expected.times.or_none(at));
    });
    EXPECT_EQ(wrong, 0);
  }
  EXPECT_EQ(spillable_bytes().on_disk, 0);
}

}  // namespace
}  // namespace rankfold::test
