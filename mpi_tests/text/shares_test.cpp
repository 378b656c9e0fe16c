// Where ranks and blocks cut a file makes no difference.

#include "core/parallel.hpp"
#include "ingest/decode/rating_decoder.hpp"
#include "ingest/sources/text/block_cutter.hpp"
#include "ingest/sources/text/lines.hpp"
#include "text/reading.hpp"

namespace rankfold::test {
namespace {

struct Example {
  std::string_view text;
  std::string_view lines;
};

constexpr std::array examples{
    Example{"\xEF\xBB\xBFTitle\r\nuser;item;rating\r\n1;20;3,5\r\n\n# note\r\"a;b\";Ж;4\n1;9;NA\n"
            "user;item;rating\na long user id;20;1\ra long user id;3;2",
            "1|20|3.5\na;b|Ж|4\na long user id|20|1\na long user id|3|2\n"},
    Example{"10:\r\n1,3,2005-09-06\r\n2,4,2005-09-06\r\n11:\n12:\n# note:\n1,5,2005-09-06\n",
            "1|10|3\n2|10|4\n1|12|5\n"},
    // Reviews with lines that look like ratings, and whose closing quote could open a field.
    Example{"user,item,rating,text\n1,2,3,\"a\n4,5,1,b\n\n\"\"c\"\"\"\r\n6,7,2,\"\n8,9,1,\"\"\n\"\n"
            "6,8,4,\"\n\"\n6,9,5,\"d \\\"e\n# f\"\n",
            "1|2|3\n6|7|2\n6|8|4\n6|9|5\n"},
    Example{"1\t2\t3\t\"open\n1\t3\t4\t12\"\n1\t4\t5\t\"a\nb\"\n", "1|2|3\n1|3|4\n1|4|5\n"},
};

class TextShares : public testing::Test {
 protected:
  void TearDown() override {
    ingest::piece_bytes = usual_piece_bytes_;
    set_thread_count(1);
  }

  Scratch scratch;

 private:
  std::size_t usual_piece_bytes_ = ingest::piece_bytes;
};

/// Some files, as a rank by itself has them.
struct Planned {
  explicit Planned(std::initializer_list<DataFile> files)
      : table(Communicator::alone(), files, {}) {}

  ingest::TableReader table;
  Count size = table.share.size();
};

std::string read_share(Planned files, Range share) {
  files.table.share = share;
  std::string lines;
  decode_ratings(Communicator::alone(), files.table, {})->for_each_batch([&](const auto& batch) {
    lines += lines_of(batch);
  });
  return lines;
}

TEST_F(TextShares, RankBoundaryAtEveryByteOfSeveralFiles) {
  const Planned files({{scratch.write("a", examples[0].text)},
                       {scratch.write("b", gzipped("5,6,2\n"))},
                       {scratch.write("c", examples[1].text)}});
  const std::string expected =
      std::string(examples[0].lines) + "5|6|2\n" + std::string(examples[1].lines);
  const Count total = files.size;
  for (Count cut = world().rank(); cut < total; cut += world().size()) {
    EXPECT_EQ(read_share(files, {0, cut}) + read_share(files, {cut, cut + 1}) +
                  read_share(files, {cut + 1, total}),
              expected)
        << "cut at " << cut;
  }
}

TEST_F(TextShares, RankBoundaryAtEveryByteOfQuotedLineBreaks) {
  for (const Example& example : std::span(examples).subspan(2)) {
    const Planned file({{scratch.write("input", example.text)}});
    for (Count cut = world().rank(); cut < file.size; cut += world().size()) {
      EXPECT_EQ(read_share(file, {0, cut}) + read_share(file, {cut, file.size}), example.lines)
          << "cut at " << cut;
    }
  }
}

TEST_F(TextShares, RecordsAreFoundMegabytesIntoAFile) {
  // In the second, each closing quote could open a field that ends at the next opening one.
  for (const std::string_view start : {"said", "\n"}) {
    const std::string record =
        "1,2,3,\"" + std::string(start) + std::string(50'000, 'x') + "\n4,5,1,y\n\"\n";
    std::string bytes = "user,item,rating,text\n";
    for (int i = 0; i < 70; ++i) bytes += record;
    const Planned file({{scratch.write("input", bytes)}});
    const Count cut = file.size - 2 * record.size() - 9 - world().rank();
    EXPECT_EQ(read_share(file, {cut, file.size}), "1|2|3\n1|2|3\n");
  }
}

TEST_F(TextShares, PaddingMovesTheRanksBoundariesOverEveryByte) {
  for (const Example& example : examples) {
    const std::size_t step = world().size();
    for (std::size_t padding = 0; padding <= example.text.size() * 2; padding += step) {
      const Path path = scratch.write("input", std::string(example.text).append(padding, '\n'));
      EXPECT_EQ(read_input(path).lines, example.lines) << padding;
    }
  }
}

TEST_F(TextShares, BlocksOfEverySizeOnTwoThreads) {
  set_thread_count(2);
  for (const Example& example : examples) {
    for (const std::string& bytes : {std::string(example.text), gzipped(example.text)}) {
      const Planned file({{scratch.write("input", bytes)}});
      for (Count size = world().rank() + 1; size <= example.text.size(); size += world().size()) {
        ingest::piece_bytes = size;
        EXPECT_EQ(read_share(file, {0, file.size}), example.lines) << size;
      }
    }
  }
}

TEST_F(TextShares, RoundsKeepTheOrderOfCompressedFilesAndNameThem) {
  set_thread_count(3);
  ingest::piece_bytes = 16;
  std::vector<DataFile> files;
  std::string expected;
  for (const int lines : {200, 1, 3, 150, 9}) {
    std::string bytes;
    for (int i = 0; i < lines; ++i) bytes += fmt::format("{}|{}|1\n", files.size(), i + 2);
    expected += bytes;
    const std::string name = std::to_string(files.size());
    files.push_back({scratch.write(name, lines == 3 ? bytes : gzipped(bytes))});
  }
  std::string found;
  std::size_t widest = 0;
  open_files(Communicator::alone(), files, {})->for_each_round([&](auto round) {
    widest = std::max(widest, round.size());
    for (const RatingBatch& batch : round) {
      found += lines_of(batch);
      if (batch.entries.empty()) continue;
      EXPECT_EQ(batch.ids.users[0], std::to_string(batch.file));
    }
  });
  EXPECT_EQ(found, expected);
  EXPECT_EQ(widest, 3);
}

TEST_F(TextShares, RanksFinishInDifferentRounds) {
  ingest::piece_bytes = 1;
  const Reading reading = read_input(scratch.write("input", examples[0].text));
  EXPECT_EQ(reading.lines, examples[0].lines);
  EXPECT_EQ(reading.tally.missing, 1);
}

TEST_F(TextShares, NetflixItemIsFoundMegabytesBack) {
  std::string bytes = "1:\n8,1,2005-09-06\n2:\n";
  while (bytes.size() < 3 * ingest::max_line_bytes) bytes += "7,3,2005-09-06\n";
  const Planned file({{scratch.write("input", bytes)}});
  EXPECT_EQ(read_share(file, {file.size - 20, file.size}), "7|2|3\n");
}

TEST_F(TextShares, ManyIdsKeepTheirIdentityAcrossBatches) {
  ingest::piece_bytes = 200'000;
  std::string bytes;
  for (Count i = 0; i < 60'000; ++i) {
    bytes += std::to_string(i % 2 == 0 ? i * i / 7 : i * 17) + '|' +
             std::to_string(i * 7919 % 20'011) + "|1\n";
  }
  EXPECT_TRUE(read_input(scratch.write("input", bytes)).lines == bytes);
}

}  // namespace
}  // namespace rankfold::test
