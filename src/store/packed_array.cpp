#include "store/packed_array.hpp"

#include "core/parallel.hpp"

namespace rankfold {
namespace {

using Word = std::uint64_t;
constexpr Count word_bits = 64;

Range words_of(Range places, unsigned width) {
  return {places.begin * width / word_bits, divide_up(places.end * width, word_bits)};
}

}  // namespace

void write_packed(Hdf5Writer& file, const Communicator& comm, const std::string& array,
                  unsigned width, Count count, const NumberSource& source) {
  const Partition all = comm.partition_of(count);
  const Range mine = all.range(comm.rank());
  // What this rank's numbers put into some words.
  const auto pack = [&](Range words, Word* out) {
    const Range places =
        mine.within({words.begin * word_bits / width, divide_up(words.end * word_bits, width)});
    std::vector<std::uint32_t> numbers(places.size());
    source({places.begin - mine.begin, places.end - mine.begin}, numbers.data());
    std::vector<Word> around(words.size() + 2);
    kernels::pack_bits(numbers, width, reinterpret_cast<std::uint8_t*>(around.data()),
                       places.begin * width + word_bits - words.begin * word_bits);
    std::copy_n(&around[1], words.size(), out);
  };

  // A word belongs to the rank that has its first bit, and later ranks hand on their part of it.
  const Range own{divide_up(mine.begin * width, word_bits), words_of(mine, width).end};
  std::vector<std::array<Word, 2>> handed_on;
  comm.agree([&] {
    if (const Count first = words_of(mine, width).begin; first < own.begin && count > 0)
      pack({first, first + 1}, &handed_on.emplace_back(std::array<Word, 2>{first, 0})[1]);
  });
  handed_on = comm.all_gather<std::array<Word, 2>>(handed_on);

  const ArrayShape shape{Element::u64, words_of({0, all.total()}, width).end};
  file.array(array, shape, own, [&](Range words, void* place) {
    Word* out = static_cast<Word*>(place);
    parallel_chunks(words.size(), 4096, [&](Range some, int) {
      pack({words.begin + some.begin, words.begin + some.end}, out + some.begin);
    });
    for (const auto& [word, bits] : handed_on) {
      if (words.contains(word)) out[word - words.begin] |= bits;
    }
  });
}

void read_packed(const Hdf5Reader& file, const std::string& array, unsigned width, Range places,
                 std::uint32_t* out) {
  if (places.empty()) return;
  const Range words = words_of(places, width);
  std::vector<Word> bits(words.size() + kernels::packing_slack / sizeof(Word));
  file.read(array, words, bits.data());
  kernels::unpack_bits(
      {reinterpret_cast<const std::uint8_t*>(bits.data()), places.begin * width % word_bits, width},
      {out, places.size()});
}

}  // namespace rankfold
