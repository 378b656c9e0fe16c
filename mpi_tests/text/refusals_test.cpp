// Input that the reader refuses, with the same message on every rank.

#include "text/reading.hpp"

namespace rankfold::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

struct Refusal {
  std::string text;
  std::string message;
  ReadOptions options{};
};

void expect_refusals(std::initializer_list<Refusal> refusals) {
  const Scratch scratch;
  for (const Refusal& refusal : refusals) {
    const Path path = scratch.write("in", refusal.text);
    EXPECT_THAT(error_of([&] { read_input(path, refusal.options); }), HasSubstr(refusal.message))
        << refusal.text.substr(0, 200);
  }
}

TEST(TextRefusals, BadLines) {
  expect_refusals({
      {"1,2,four\n1,3,4\n", "in:1: rating \"four\" is not a number"},
      {"ann,up,four\nbob,up,4\n", "in:1: rating \"four\" is not a number"},
      {"user,item,rating\r\n\r\n1,2,3\r# note\n1,3,4x\n", "in:5: rating \"4x\" is not a number"},
      {gzipped("1,2,3\n1,3,4\n1,4,x\n"), "in:3: rating \"x\""},
      {"a\tb\t3\n#c\td\tfour\n", "in:2: rating \"four\""},
      {"1,2,3\n1,3,-inf\n", "in:2: rating -inf is infinite"},
      {"1,2,1e31\n", "in:1: rating 1e+31 is infinite or too large"},
      {"1,2,3\n1,3\n", "in:2: expected 3 fields but found 2"},
      {"1,2,3,881250949\n2,3,881250949\n", "in:2: expected 4 fields but found 3"},
      {"My ratings\n1,2,3\n", "in:1: expected 3 fields but found 1; if this is a title"},
      {"1,2,3\nuser,item,rating\n4,5,6\n", "in:2: rating \"rating\""},
      {"1,2,3\n1,9.78033E+12,4\n", "in:2: the item id \"9.78033E+12\" has been rounded"},
      {"1,2,3\n1,3,\"4\n5,6,7\n", "in:2: a quote is not closed"},
      {"user,item,rating\n\"a\\\",\",x\",3\n", "in:2: a field is"},
      {"1,2,3\n1,\"a\nb\",4\n", "in:2: the item id \"a\\nb\" contains a line break"},
      {"1,2,3\n1,\"a\"b,4\n", "in:2: text follows a closing quote"},
      {"1:\n7,3,2005-09-06\n2\0:\n7,3,2005-09-06\n"s, "in:3: the item id contains a NUL byte"},
      {"1,2,3\n1,a\0b,4\n"s, "in:2: the line contains a NUL byte"},
      {"1,2,3,01/02/2024\n",
       "`time_format=%d/%m/%Y` if it is 2024-02-01",
       {.times = Times::required}},
      {"1,2,3,31/02/2024\n", "in:1: time \"31/02/2024\" is not", {.times = Times::required}},
  });
}

TEST(TextRefusals, AmbiguousNumbers) {
  expect_refusals({
      {"user,item,rating\n1,2,4\n1,3,3,5\n", "in:3: expected 3 fields but found 4"},
      {"1,200,3,5\n1,300,4,0\n", "decimal commas"},
      {"1\t2\t1,234\n", "in:1: rating \"1,234\" is ambiguous"},
      {"1;2;3,5\n1;3;1.234\n", "in:2: rating \"1.234\" is ambiguous"},
      {"1\t2\t1,234.5\n", "without thousands separators"},
  });
}

TEST(TextRefusals, AmbiguousColumns) {
  expect_refusals({
      {"0,1,2\n7,8,3\n", "in:1: this may be a header that numbers the columns"},
      {"a,b,c\n1,2,3\n",
       R"(The columns are "a", "b", "c". Choose with `columns=user,item,rating`)"},
      {"wer,was\n1,2\n", "`columns=", {Fields::pairs}},
      {"user,item,rating,score\n1,2,3,4\n", "more than one column could be the rating"},
      {"0,1,2\n0,8,3\n", "in:1: this may be a header that numbers the columns"},
      {"user,rating,date,review\na,4,2024-01-01,fine\n", "cannot tell which column is the item"},
      {"user,item,year\n1,2,1999\n", R"(The columns are "user", "item", "year")"},
      {"user,item,avg_rating\n1,2,3\n", "there is no rating column"},
      {"user,item,plays\n1,2,3\n", "\"plays\" names counts, not ratings"},
      {"user,artist_id,track,rating\n1,2,3,4\n", "more than one column could be the item"},
      {"user,artist,title,rating\n1,2,3,4\n", "more than one column could be the item"},
      {"0 22 14 39\n1 7 5\n2 38 13 26 19 12\n", "`format=adjacency`", {Fields::counts}},
      {"1 0:1 82:1\n5 0:1 74:1\n", "libFM"},
      {"id,item,rating\n1,2,3\n", "cannot tell which column is the user"},
      {"user,item,amount\n1,2,3\n", "whether a column holds the counts", {Fields::counts}},
      {"0,196,242,3\n1,186,302,3\n2,22,377,1\n", "looks like row numbers"},
      {"9,196,242,3\n4,186,302,3\n", "fourth column looks more like ratings"},
      {"1,2,881250949\n", "looks like times", {Fields::counts}},
      {"1,2\n3,4\n", "`model=implicit`"},
      {"user,item,timestamp\n1,2,3\n", "`model=implicit`"},
      {"1,2,3\n", "a timestamp or date column is needed", {.times = Times::required}},
      {"item\n1\n", "cannot tell which column is the user", {Fields::users}},
      {"user,Up,Jaws,Alien\nann,5,,3\nbob,,4,1\n", "dense user-by-item table"},
      {",101,102,103\n1,5,,3\n2,,4,1\n", "dense user-by-item table"},
      {"5 3 0 1 2\n4 0 0 1 5\n", "dense user-by-item table"},
  });
}

TEST(TextRefusals, BadOptions) {
  expect_refusals({
      {"1,2,3\n", "there is no column 4", {.columns = "1,2,4"}},
      {"1,2,3\n", "there is no column 0", {.columns = "0,1,2"}},
      {"1,2,3\n", "chosen twice", {.columns = "1,1,3"}},
      {"a,b,c\n1,2,3\n", "no column is named \"d\"", {.columns = "a,b,d"}},
      {"1,2,3\n", "`separator=\"tabs\"`", {.separator = "tabs"}},
      {"1/2/3\n", "`separator`"},
  });
}

TEST(TextRefusals, Limits) {
  const std::string long_line(std::size_t{3} << 20U, 'x');
  std::string many_lines;
  for (int line = 0; line < 300; ++line) many_lines += "1,2,3\n";
  expect_refusals({
      {"1," + std::string(1025, 'x') + ",3\n", "is longer than 1024 bytes"},
      {long_line, "in:1: the line is longer than 1 MiB"},
      {many_lines + long_line + "\n1,2,3\n", "in:301: the line is longer than 1 MiB"},
      {gzipped(many_lines + long_line), "in:301: the line is longer than 1 MiB"},
  });
}

TEST(TextRefusals, DamagedCompression) {
  const std::string whole = gzipped("1,2,3\n4,5,6\n");
  std::string wrong_checksum = whole;
  wrong_checksum[whole.size() - 6] ^= 1;
  expect_refusals({
      {whole.substr(0, whole.size() - 1), "in:3: the gzip data is cut off"},
      {whole.substr(0, 5), "in:1: the gzip data is cut off"},
      {zstd_compressed("1,2,3\n4,5,6\n").substr(0, 15), "the zstd data is cut off"},
      {zstd_compressed("1,2,3\n4,5,6\n") + "7,8,9\n", "the zstd data is damaged"},
      {wrong_checksum, "the gzip data is damaged"},
      {whole + "7,8,9\n", "the gzip data is damaged"},
  });
}

TEST(TextRefusals, OtherFormats) {
  const std::string banner = "%%MatrixMarket matrix ";
  expect_refusals({
      {"\xFF\xFE"
       "1\0,\0"s,
       "is UTF-16 text; save it as UTF-8"},
      {"1\0,\0"s, "binary or UTF-16"},
      {"PK\x03\x04", "xlsx"},
      {"PAR1\x15\x04", "Parquet"},
      {"PK\x03\x04....indices.npy", "scipy.io.mmwrite"},
      {"\x89HDF\r\n\x1A\n", "is an HDF5 file"},
      {banner + "array real general\n1 1\n5\n", "must be in coordinate format"},
      {banner + "coordinate complex general\n1 1 1\n1 1 1 1\n", "not \"complex\""},
      {banner + "coordinate pattern general\n1 1 1\n1 1\n", "`model=implicit`"},
      {banner + "coordinate real general\n2 2 3\n1 1 5\n2 2 4\n", "3 entries, but there are 2"},
      {banner + "coordinate real general\n2 2 1\n1 3 5\n", "in:3: column \"3\" is not between"},
      {"1:\n7\n8\n", "there is no rating column"},
      {R"([{"user": 1, "item": 2, "rating": 3}])", "JSON array"},
      {"{\"user\":1,\"item\":2,\"rating\":3}\n{\"user\":1,", "in:2: not a valid JSON object"},
      {R"({"user":"a\nb","item":2,"rating":3})", "contains a line break"},
      {"{\"user\":1,\"item\":2,\"rating\":3}\n{\"user\":[1]}", "in:2: the value of \"user\""},
  });
}

TEST(TextRefusals, Paths) {
  const Scratch scratch;
  const auto error_for = [](const Path& path) { return error_of([&] { read_input(path); }); };
  EXPECT_THAT(error_for(scratch / "absent"), HasSubstr("absent: cannot read: No such file"));
  EXPECT_THAT(error_for(scratch.write("empty", "")), HasSubstr("empty is empty"));
  EXPECT_THAT(error_for("/dev/null"), HasSubstr("save it to a file first"));
  scratch.write("outer/inner/_SUCCESS", "");
  EXPECT_THAT(error_for(scratch / "outer/inner"), HasSubstr("no data files"));
  scratch.write("outer/inner/part", "1,2,3\n");
  EXPECT_THAT(error_for(scratch / "outer"), HasSubstr("a folder inside a folder"));
  scratch.write("delta/_delta_log/0.json", "{}");
  EXPECT_THAT(error_for(scratch / "delta"), HasSubstr("Delta"));
  scratch.write("parts/xaa", "item,user,rating\n1,2,3\n");
  scratch.write("parts/xab", "4,5,6\n");
  EXPECT_THAT(error_for(scratch / "parts"), HasSubstr("xab has no header"));
}

}  // namespace
}  // namespace rankfold::test
