// Tables of features.

#include <cstdlib>
#include <map>

#include "core/units.hpp"
#include "ingest/feature_table.hpp"
#include "ingest/sources/parquet/parquet.hpp"
#include "text/reading.hpp"

namespace rankfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

/// Each id's features, on every rank.
std::map<std::string, std::map<std::string, float>> cells_of(const FeatureTable& table) {
  std::string mine;
  table.matrix.for_each_round(world(), nullptr, [&](std::span<const RatingBatch> batches) {
    for (const RatingBatch& batch : batches) mine += lines_of(batch);
  });
  std::map<std::string, std::map<std::string, float>> cells;
  for (const std::string& lines : all_texts(world(), mine)) {
    for (const std::string& line : split(lines, '\n')) {
      if (const auto parts = split(line, '|'); parts.size() == 3)
        cells[parts[0]][parts[1]] = std::stof(parts[2]);
    }
  }
  return cells;
}

constexpr const char* films =
    "title,movieId,price,genres,new\n"
    "\"Up, up\",1,1.5,Comedy|War|Comedy,1\n"
    "Jaws,2,2.5, War | Noir ,0\n"
    "\"Two\nlines\",3,3.5,Comedy,1\n"
    "Heat,4,1e9,,0\n"
    "Alien,5,NA,Horror,\n"
    "Ran,6,0.5,War,0\n"
    "Pi,7,2.0,,0\n"
    "Big,8,3.0,,0\n";

TEST(Features, EachKindOfColumn) {
  const Scratch scratch;
  const FeatureTable table = load_features(world(), Files(scratch.write("in", films)), Side::items);
  EXPECT_THAT(
      table.schema.describe(),
      ElementsAre(StartsWith("title: ignored"), "price: a number, with centre 2.5 and scale 1",
                  "genres: categories or tags, 2 in use", "new: 1 flag"));
  auto cells = cells_of(table);
  EXPECT_THAT(cells["1"], ElementsAre(Pair("genres=Comedy", 1), Pair("genres=War", 1),
                                      Pair("new", 1), Pair("price", -1)));
  EXPECT_THAT(cells["2"], ElementsAre(Pair("genres=War", 1)));
  EXPECT_THAT(cells["4"], ElementsAre(Pair("price", 6)));
  EXPECT_FALSE(cells.contains("5"));
  EXPECT_EQ(table.matrix.ids.users.size(), 8);
  EXPECT_EQ(table.matrix.ids.items.size(), 4);
  EXPECT_EQ(table.schema.group_of("genres=a=b"), 2);
  EXPECT_EQ(table.schema.group_of("price"), 1);
}

TEST(Features, ALaterTableIsReadUnderTheStoredSchema) {
  const Scratch scratch;
  const std::string stored =
      load_features(world(), Files(scratch.write("in", films)), Side::items).schema.to_json();
  const FeatureSchema schema = FeatureSchema::from_json(stored);
  EXPECT_EQ(schema.to_json(), stored);
  const auto later = [&](const char* text) {
    return cells_of(
        load_features(world(), Files(scratch.write("later", text)), Side::items, schema));
  };
  for (const char* text : {"item\tnew\tgenres\tprice\nz\t0\tWar|Jazz\t4.5\n",
                           R"({"id": "z", "new": 0, "genres": ["War", "Jazz"], "price": 4.5})"}) {
    EXPECT_THAT(later(text)["z"],
                ElementsAre(Pair("genres=Jazz", 1), Pair("genres=War", 1), Pair("price", 2)));
  }
  EXPECT_THAT(error_of([&] { later("item,price,new\nz,1,0\n"); }), HasSubstr("lacks \"genres\""));
}

TEST(Features, CellsAsOtherProgramsWriteThem) {
  const Scratch scratch;
  const auto read = [&](const std::string& separator, const std::vector<std::string>& cells) {
    std::string text = "item" + separator + "x\n";
    for (std::size_t i = 0; i < 2 * cells.size(); ++i)
      text += fmt::format("{}{}\"{}\"\n", i, separator, cells[i / 2]);
    return cells_of(load_features(world(), Files(scratch.write("in", text)), Side::items));
  };
  const auto tags = read(",", {"a|b c", "b c", "d|a"});
  EXPECT_THAT(tags.at("0"), ElementsAre(Pair("x=a", 1), Pair("x=b c", 1)));
  EXPECT_EQ(read(",", {"a, b c", "b c", "d,a"}), tags);
  EXPECT_EQ(read(",", {"a;b c", "b c", "d; a"}), tags);
  EXPECT_EQ(read(",", {"['a', 'b c']", "['b c']", "['d', 'a']"}), tags);
  EXPECT_EQ(read(",", {"True", "FALSE", "false"}), read(",", {"1", "0", "0"}));
  const auto numbers = read(",", {"4.216", "1.5", "1250.25"});
  EXPECT_EQ(read(";", {"4,216", "1,5", "1250,25"}), numbers);
  EXPECT_EQ(read(",", {"$4.216", "1.5 %", "$1,250.25"}), numbers);
  EXPECT_EQ(read(",", {"01-Jan-1995", "24-Dec-1970", "03-May-2001"}),
            read(",", {"1995-01-01", "1970-12-24", "2001-05-03"}));
  const auto embedding = read(",", {"[0.5, -1.5]", "[2.5, 0.25]", "", "[-3.5, 1.5]"});
  EXPECT_THAT(embedding.at("0"), ElementsAre(Pair("x[1]", testing::Lt(0))));
  EXPECT_EQ(read(",", {"[ 0.5 -1.5]", "[2.5 0.25]", "NA", "[-3.5  1.5]"}), embedding);
  std::vector<std::string> ragged(40, "[0.5, 1.5]");
  ragged[3] = "[0.5, 1.5, 2.5]";
  EXPECT_THAT(error_of([&] { read(",", ragged); }), HasSubstr("lists of 3 and of 2"));
}

TEST(Features, Refusals) {
  const Scratch scratch;
  const auto error_for = [&](const char* text) {
    return error_of([&] { load_features(world(), Files(scratch.write("in", text)), Side::users); });
  };
  EXPECT_THAT(error_for("user,tag\n1,a\n2,a\n1,b\n"),
              HasSubstr("the id \"1\" is on more than one line"));
  EXPECT_THAT(error_for("user,age\n"), HasSubstr("holds no ids"));
  EXPECT_THAT(error_for("user,age\n1,2\n3,4,5\n"),
              HasSubstr("in:3: expected 2 fields but found 3"));
  EXPECT_THAT(error_for("1\n2\n"), HasSubstr("expected an id and then its features"));
  EXPECT_THAT(error_for(",code,age\n0,71,20\n1,93,30\n"), HasSubstr("may only number the lines"));
  EXPECT_THAT(error_for("item,year\n1,1990\n2,1991\n"), HasSubstr("look like features of items"));
  EXPECT_EQ(error_for("1,Up\n2,Jaws\n"), "");
}

/// More rows than the sample takes.
TEST(Features, MemoryAndTextAgreeOnAnyRanks) {
  constexpr std::size_t rows = 9000;
  std::vector<std::int64_t> ids;
  std::vector<double> years;
  std::vector<float> vectors;
  std::vector<std::string> tags;
  std::string text = "id,year,v[0],v[1],tags\n";
  for (std::size_t i = 0; i < rows; ++i) {
    ids.push_back(static_cast<std::int64_t>(i));
    years.push_back(static_cast<double>(1990 + i * 7 % 30));
    vectors.insert(vectors.end(),
                   {static_cast<float>(i * i % 97) / 8, static_cast<float>(i % 89) / 4});
    tags.push_back(fmt::format("{}|{}", i % 11, 100 + i % 13));
    text +=
        fmt::format("{},{},{},{},{}\n", i, years[i], vectors[2 * i], vectors[2 * i + 1], tags[i]);
  }
  const auto load = [&](const Communicator& comm) {
    const Range own = comm.share_of(rows);
    const auto share = [&](const auto& all, std::size_t width = 1) {
      return std::span(all).subspan(own.begin * width, own.size() * width);
    };
    return load_features(comm,
                         Frame{{"id", share(ids)},
                               {"year", share(years)},
                               {"v", share(vectors, 2), 2},
                               {"tags", share(tags)}},
                         Side::items);
  };
  const FeatureTable spread = load(world());
  EXPECT_THAT(
      spread.schema.describe(),
      ElementsAre(StartsWith("year: a number"), "year, by value: categories or tags, 30 in use",
                  "v[0] to v[1]: 2 numbers", "tags: categories or tags, 24 in use"));
  const auto expect_same = [&](const FeatureTable& other) {
    EXPECT_EQ(other.schema.to_json(), spread.schema.to_json());
    EXPECT_EQ(other.matrix.summary.fingerprint, spread.matrix.summary.fingerprint);
  };
  const Scratch scratch;
  expect_same(load_features(world(), Files(scratch.write("in", text)), Side::items));
  if (world().size() == 2) alone([&](const Communicator& comm) { expect_same(load(comm)); });
}

/// pyarrow wrote the file, with a row group for each row, from lists, a dictionary, Booleans and a
/// struct.
TEST(Features, ParquetReadsAsTextDoes) {
  if (!error_of([] { require_parquet({}); }).empty()) GTEST_SKIP() << "this build has no Arrow";
  const Scratch scratch;
  const Path text = scratch.write(
      "in",
      "title,item_id,genres,studio,is_new,vector[0],vector[1]\n"
      "Up,1,Comedy|War,a,1,,\nJaws,2,War,b,0,1,4\nHeat,3,,a,,2,6\nRan,4,Comedy,,1,3,2\n");
  const auto cells =
      cells_of(load_features(world(), Files(Path(TEST_FOLDER) / "features.parquet"), Side::items));
  EXPECT_EQ(cells, cells_of(load_features(world(), Files(text), Side::items)));
  EXPECT_THAT(cells.at("4"), ElementsAre(Pair("genres=Comedy", 1), Pair("is_new", 1),
                                         Pair("vector[0]", 1), Pair("vector[1]", -1)));
}

TEST(Features, AFrameIsTheFile) {
  struct Films final : FrameReader {
    std::vector<std::string> kinds{"War|Noir", "War", "Noir"};
    std::vector<std::int32_t> codes{0, 1, -1, 2, 1};
    std::vector<double> ids{1, 2, 3, 4, 5};
    std::vector<std::int32_t> lengths{90, 0, 121, 75, 102};
    std::array<bool, 5> holes{false, true, false, false, false};

    Head head() override {
      return world().is_root() ? Head{5, 3, {"kind", "movieId", "length"}} : Head{};
    }
    bool has_numbers(std::size_t index) override { return index > 0; }
    FrameColumn column(std::size_t index, Use) override {
      if (index == 0) return {.values = std::span<const std::string>(kinds), .codes = codes};
      if (index == 1) return {.values = std::span<const double>(ids)};
      return {.values = std::span<const std::int32_t>(lengths), .is_missing = holes};
    }
  } frame;
  const Scratch scratch;
  const Files file(scratch.write(
      "in", "kind,movieId,length\nWar|Noir,1,90\nWar,2,\n,3,121\nNoir,4,75\nWar,5,102\n"));
  const auto cells = cells_of(load_features(world(), Frame(frame), Side::items));
  EXPECT_EQ(cells, cells_of(load_features(world(), file, Side::items)));
  EXPECT_THAT(cells.at("2"), ElementsAre(Pair("kind=War", 1)));
}

TEST(Features, RealFiles) {
  const char* folder = std::getenv("RANKFOLD_DATA_DIR");
  if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "RANKFOLD_DATA_DIR is not set";
  const auto described = [&](const char* name, Side side, Count ids) {
    const FeatureTable table = load_features(world(), Files(Path(folder) / name), side);
    EXPECT_EQ(table.matrix.ids.users.size(), ids);
    return table.schema.describe();
  };
  EXPECT_THAT(described("ml-100k/u.item", Side::items, 1682),
              ElementsAre(StartsWith("column 2: ignored"), StartsWith("column 3: a number"),
                          StartsWith("column 4: ignored"), StartsWith("column 5: ignored"),
                          "column 6 to column 24: 19 flags"));
  EXPECT_THAT(
      described("ml-1m/movies.dat", Side::items, 3883),
      ElementsAre(StartsWith("column 2: ignored"), "column 3: categories or tags, 18 in use"));
  EXPECT_THAT(described("ml-1m/users.dat", Side::users, 6040),
              testing::Contains("column 4, by value: categories or tags, 21 in use"));
  EXPECT_THAT(described("ml-100k/u.user", Side::users, 943),
              testing::Contains("column 4: categories or tags, 20 in use"));
}

}  // namespace
}  // namespace rankfold::test
