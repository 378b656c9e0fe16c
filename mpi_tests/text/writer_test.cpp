#include <fcntl.h>
#include <fmt/format.h>
#include <rapidcheck.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/parallel.hpp"
#include "ingest/sources/values.hpp"
#include "output/table_writer.hpp"
#include "text/reading.hpp"

namespace rankfold::test {
namespace {

using testing::HasSubstr;
using Table = std::vector<std::tuple<std::string, std::string, float>>;

/// Each rank writes its share.
Count write_table(const Destination& destination, const Table& table) {
  TableBatch::Texts users;
  TableBatch::Texts items;
  TableBatch::Numbers ratings;
  const Range share = world().share_of(table.size());
  for (const auto& [user, item, rating] : std::span(table).subspan(share.begin, share.size())) {
    users.push_back(user);
    items.push_back(item);
    ratings.push_back(rating);
  }
  const TableBatch batch{{}, {{"user", users}, {"item", items}, {"rating", ratings}}};
  return world().guarded([&] {
    const auto writer = text_writer(world(), destination, batch);
    writer->add({&batch, 1});
    return writer->finish();
  });
}

std::string written(const Path& name, const Table& table) {
  const Scratch scratch;
  write_table({scratch / name}, table);
  return read_file(scratch / name);
}

TEST(TableWriter, FormatFollowsTheName) {
  const Table table{{"007", "a,b", 0.1F}, {" x", "5\" é", 4}, {"#tag", "a\tb", -1e-7F}};
  EXPECT_EQ(written("t.txt", table),
            "user\titem\trating\n007\ta,b\t0.1\n\" x\"\t5\" é\t4\n#tag\t\"a\tb\"\t-1e-07\n");
  EXPECT_EQ(written("t.CSV", table),
            "user,item,rating\n007,\"a,b\",0.1\n\" x\",\"5\"\" é\",4\n#tag,\"a\tb\",-1e-07\n");
  EXPECT_EQ(written("t.jsonl", table), R"({"user":"007","item":"a,b","rating":0.1}
{"user":" x","item":"5\" é","rating":4}
{"user":"#tag","item":"a\tb","rating":-1e-07}
)");
  EXPECT_EQ(written("t.tsv", {}), "user\titem\trating\n");
}

TEST(TableWriter, GuardsFormulasInCsvOnly) {
  const Scratch scratch;
  const Table table{{"=1", "-5", -1}, {"@name", "+f(1,2)", 1}, {"-a|b", "@a!b", 1}};
  EXPECT_EQ(write_table({scratch / "t.csv"}, table), 4);
  EXPECT_EQ(read_file(scratch / "t.csv"),
            "user,item,rating\n'=1,-5,-1\n@name,\"'+f(1,2)\",1\n'-a|b,'@a!b,1\n");
  EXPECT_EQ(write_table({scratch / "t.tsv"}, table), 0);
}

TEST(TableWriter, LargeTablesGoThroughTheSpoolToFilesAndStandardOutput) {
  const Scratch scratch;
  const std::string filler(1000, 'x');
  const Count lines = Count{1200} * world().size();
  const auto write = [&](const Path& path) {
    const ThreadCountScope threads(3);
    std::vector<TableBatch> batches;
    const Range share = world().share_of(lines);
    for (Count i = share.begin; i < share.end; ++i) {
      batches.push_back(
          {{}, {{"position", TableBatch::Integers{i}}, {"id", TableBatch::Texts{filler}}}});
    }
    const auto writer = text_writer(world(), {path}, batches[0]);
    writer->add(std::span(batches).first(100));
    writer->add(std::span(batches).subspan(100));
    EXPECT_FALSE(std::filesystem::exists(path));
    writer->finish();
  };
  std::string expected = "position\tid\n";
  for (Count i = 0; i < lines; ++i) expected += fmt::format("{}\t{}\n", i, filler);

  write(scratch / "t.tsv");
  world().agree([] {});  // Rank 0 clears up when its writer ends.
  EXPECT_TRUE(read_file(scratch / "t.tsv") == expected);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / "."), {}), 1);

  testing::internal::CaptureStdout();
  write({});
  EXPECT_TRUE(testing::internal::GetCapturedStdout() == (world().is_root() ? expected : ""));
}

TEST(TableWriter, WritesIntoAFifoWithoutReplacingIt) {
  const Scratch scratch;
  const Path fifo = scratch / "fifo";
  world().on_root([&] { mkfifo(fifo.c_str(), S_IRUSR | S_IWUSR); });
  const File reader(fifo, O_RDONLY | O_NONBLOCK);
  write_table({fifo}, {{"a", "b", 1}, {"c", "d", 2}});
  EXPECT_TRUE(std::filesystem::is_fifo(fifo));
  if (!world().is_root()) return;
  std::array<char, 100> bytes{};
  EXPECT_GT(read(reader.descriptor(), bytes.data(), bytes.size() - 1), 0);
  EXPECT_STREQ(bytes.data(), "user\titem\trating\na\tb\t1\nc\td\t2\n");
}

TEST(TableWriter, Refusals) {
  const Scratch scratch;
  const auto error_for = [](const Path& path) {
    return error_of([&] { write_table({path}, {{"a", "b", 1}, {"caf\xE9", "b", 1}}); });
  };
  for (const char* name : {"t.tsv.gz", "t.h5", "t.json", "t.XLSX", "t.csv.zst"})
    EXPECT_THAT(error_for(scratch / name), HasSubstr("name a .tsv, .csv, .jsonl or .parquet file"));
  EXPECT_THAT(error_for(scratch / "t.jsonl"), HasSubstr("id \"caf\\xe9\" is not UTF-8"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "t.jsonl"));
  EXPECT_THAT(error_for(scratch.write("old.tsv", "x")), HasSubstr("`overwrite`"));
  EXPECT_THAT(error_for("/dev/full"), HasSubstr("No space left on device"));
}

/// Ids made of the pieces that mean something to a reader.
rc::Gen<std::string> awkward_id() {
  const auto piece = rc::gen::element<std::string>("a", "1", "07", " ", "\t", ",", ";", "|",
                                                   "::", "\"", "#", "%", "\\", "{", ":", "NA",
                                                   "user", "item", "é", "\xEF\xBB\xBF", "\x01");
  return rc::gen::map(
      rc::gen::resize(4, rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(piece))),
      [](const std::vector<std::string>& pieces) {
        std::string id;
        for (const std::string& next : pieces) id += next;
        return id;
      });
}

TEST(TableWriter, RandomTablesReadBackExactly) {
  const Scratch scratch;
  const auto tables = rc::gen::container<Table>(
      rc::gen::tuple(awkward_id(), awkward_id(), rc::gen::arbitrary<float>()));
  // Every rank draws the same tables from the seed, and so makes the same collective calls.
  for (int seed = 0; seed < 120 / world().size(); ++seed) {
    const Table table =
        rc::gen::nonEmpty(tables)(rc::Random(static_cast<Count>(seed)), 1 + seed % 30).value();
    for (const std::string_view name : {"t.tsv", "t.csv", "t.jsonl"}) {
      std::string expected;
      for (const auto& [user, item, rating] : table) {
        const auto read = [&](std::string_view id) { return name == "t.jsonl" ? trimmed(id) : id; };
        if (!read(user).empty() && !read(item).empty())
          expected += fmt::format("{}|{}|{}\n", read(user), read(item), rating + 0.0F);
      }
      write_table({scratch / name, true}, table);
      EXPECT_EQ(read_input(scratch / name).lines, expected) << name << " with seed " << seed;
    }
  }
}

}  // namespace
}  // namespace rankfold::test
