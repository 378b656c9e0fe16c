// The forms of input that the reader takes.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "core/units.hpp"
#include "text/reading.hpp"

namespace rankfold::test {
namespace {

struct Form {
  std::string text;
  std::string lines;
  ReadOptions options{};
};

void expect_forms(std::initializer_list<Form> forms) {
  const Scratch scratch;
  for (const Form& form : forms) {
    const Path path = scratch.write("input", form.text);
    std::string lines;
    EXPECT_EQ(error_of([&] { lines = read_input(path, form.options).lines; }), "") << form.text;
    EXPECT_EQ(lines, form.lines) << form.text;
  }
}

constexpr const char* clean = "1|20|3.5\n7|30|4\n";

TEST(TextForms, Separators) {
  expect_forms({
      {"1\t20\t3.5\n7\t30\t4\n", clean},
      {"1,20,3.5\n7,30,4\n", clean},
      {"1;20;3.5\n7;30;4\n", clean},
      {"1|20|3.5\n7|30|4\n", clean},
      {"1::20::3.5::978300760\n7::30::4::978300761\n", clean},
      {"  1   20 3.5\n7 30  4  \n", clean},
      {"1\t20\t3.5\n7 30 4\n", clean},
      {"sep=^\n1^20^3.5\n7^30^4\n", clean},
      {"1\00120\0013.5\0012024-01-31 10:00:00\n7\00130\0014\0012024-01-31 11:00:00\n", clean},
      {"1\00120\0013.5\n7\00130\0014\n", clean, {.separator = "\\001"}},
      {"1/20/3.5\n7/30/4\n", clean, {.separator = "/"}},
      {"1\t\t20\t3.5\n7\t\t30\t4\n", clean, {.separator = "space"}},
      {"1,20,3.5,Drama|War\n7,30,4,Comedy|Crime|Noir\n", clean},
      {"Lee, Ann\tRocky 2, part 3\t4\n", "Lee, Ann|Rocky 2, part 3|4\n"},
  });
}

TEST(TextForms, Numbers) {
  expect_forms({
      {"1;20;3,5\n7;30;4\n", clean},
      {"1 20 3,5\n7 30 4,0\n", clean},
      {"1\t20\t3,500\n7\t30\t4,0\n", clean},
      {"1,20,\"3,5\"\n7,30,4\n", clean},
      {"1,20,３．５\n7,30,４\n", clean},
      {"1,20,+35e-1\n7,30,4.\n", clean},
      {"1,2,0\n1,3,-0\n1,4,-9.95\n1,5,0.1\n1,6,1e30\n",
       "1|2|0\n1|3|0\n1|4|-9.95\n1|5|0.1\n1|6|1e+30\n"},
  });
}

TEST(TextForms, Untidiness) {
  expect_forms({
      {"1,20,3.5\r\n7,30,4\r\n", clean},
      {"1,20,3.5\r7,30,4", clean},
      {"\xEF\xBB\xBF"
       "1,20,3.5\r\n7,30,4\n",
       clean},
      {"\n# made, by, hand\n1,20,3.5\n\n,,\n  \n#note\n#2,5,1\n7,30,4\n", clean},
      {" 1 , 20 ,\t3.5\n7, 30, 4 \n", clean},
      {"1,\t20,\t3.5\n7,\t30,\t4\n", clean},
      {"1,20,3.5,\n7,30,4,,\n", clean},
      {"\"1\",\"20\",\"3.5\"\n7, \"30\" ,4\n", clean},
      {"user,item,rating,note\n1,20,3.5,fine\n7,30,4\n", clean},
  });
}

TEST(TextForms, Headers) {
  expect_forms({
      {"0,1,2\n1,20,3.5\n7,30,4.0\n", clean, {.columns = "1,2,3"}},
      {"0,1,2\n0,5,3\n", "0|1|2\n0|5|3\n", {.columns = "1,2,3"}},
      {",0,1,2\n0,1,20,3.5\n1,7,30,4\n", clean, {.columns = "2,3,4"}},
      {"userId,movieId,rating,timestamp\n1,20,3.5,9\n7,30,4,9\n", clean},
      {"STARS;Item ID;USER_ID\n3,5;20;1\n4;30;7\n", clean},
      {"Ratings by user and item\nExported 2024\n\nuser,item,rating\n1,20,3.5\n7,30,4\n", clean},
      {"Ratings, March,\n,,\nuser,item,rating\n1,20,3.5\n7,30,4\n", clean},
      {"Ratings:\nuser item rating\n1 20 3.5\n7 30 4\n", clean},
      {",user,item,rating\n0,1,20,3.5\n1,7,30,4\n", clean},
      {"\"\",\"user\",\"item\",\"rating\"\n\"1\",1,20,3.5\n\"2\",7,30,4\n", clean},
      {"\"user\" \"item\" \"rating\"\n\"1\" 1 20 3.5\n\"2\" 7 30 4\n", clean},
      {"# item user rating\n20 1 3.5\n30 7 4\n", clean},
      {"#item,user,rating\n20,1,3.5\n30,7,4\n", clean},
      {"id,user_name,user_id,title,movie_id,rating\n0,a,1,x,20,3.5\n1,b,7,y,30,4\n", clean},
      {"Unnamed: 0,user,beer,Beer Rating\n0,1,20,3.5\n1,7,30,4\n", clean},
      {"user,item,rating\n1,20,3.5\n\xEF\xBB\xBFuser,item,rating\r\n7,30,4\n", clean},
      {"was,wer,note\n20,1,3.5\n30,7,4\n", clean, {.columns = "wer,WAS,note"}},
      {"was,wer,note\n20,1,3.5\n30,7,4\n", clean, {.columns = "2,1,3"}},
      {"3.5,20,1\n4,30,7\n", clean, {.columns = "3,2,1"}},
      {"customer,book,4\n", "customer|book|4\n"},
      {"user,item,rating\n", ""},
  });
}

TEST(TextForms, IdsAreBytes) {
  const std::string longest(1024, 'x');
  expect_forms({
      {"7,1,1\n007,4294967297,2\n7.0,NA,3\n", "7|1|1\n007|4294967297|2\n7.0|NA|3\n"},
      {"Ж,映画,1\n\xE9,\"a,\"\"b\"\" \",2\n", "Ж|映画|1\n\xE9|a,\"b\" |2\n"},
      {"#oc-R1,#tag,1\n5,6,2\n", "#oc-R1|#tag|1\n5|6|2\n"},
      {"10,1:,1\n010,20,2\n0,1/,3\n00,9,4\n", "10|1:|1\n010|20|2\n0|1/|3\n00|9|4\n"},
      {"%20a,1e+05,1\n5,6,2\n", "%20a|1e+05|1\n5|6|2\n"},
      {"#1,a,1\n#2,b,2\n", "#1|a|1\n#2|b|2\n"},
      {"a\t\"Heroes\" (live)\t1\n", "a|\"Heroes\" (live)|1\n"},
      {"{6B29-FC40},a:b,1\n", "{6B29-FC40}|a:b|1\n"},
      {longest + ",a,1\n", longest + "|a|1\n"},
  });
}

TEST(TextForms, OtherFormats) {
  expect_forms({
      {gzipped("user,item,rating\n1,20,3.5\n7,3") + gzipped("0,4") + std::string(9, '\0'), clean},
      {"%%MatrixMarket matrix coordinate real general\n% note\n7 30 2\n1 20  3.5\n7 30 4\n", clean},
      {zstd_compressed("user,item,rating\n1,20,3.5\n7,3") + zstd_compressed("0,4"), clean},
      {"%%MatrixMarket matrix coordinate unsigned-integer general\n7 30 1\n7 30 4\n", "7|30|4\n"},
      {"% bip weighted\n% 2 7 30\n1 20 3.5 1535908741\n7 30 4 1551164502\n", clean},
      {"1 20 30\n2\n7\t5\n",
       "1|20|1\n1|30|1\n7|5|1\n",
       {.fields = Fields::counts, .is_adjacency = true}},
      {"user,items\na,x,y\nb,x y\n",
       "a|x|1\na|y|1\nb|x y|1\n",
       {.fields = Fields::counts, .is_adjacency = true}},
      {"# made today\n// by hand\n"
       R"({"user": " 1 ", "item": 20, "rating": 3.5, "text": "cut \ud83d", "x": [NaN, -Infinity]})"
       "\n"
       R"({"user": 7, "item": 30, "rating": 4, "text": "\udc00 \ud83d\ude00 NaN", "x": Infinity})",
       clean},
      {"%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n1 1 5\n2 1 3\n",
       "1|1|5\n2|1|3\n1|2|3\n"},
      {"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1\n",
       "2|1|1\n",
       {Fields::counts}},
      {"20:\n1,3.5,2005-09-06\n30:\r\n7,4,2005-05-13\n", clean},
      {"20:\n1\n7\n30:\n7\n", "1|20|0\n7|20|0\n7|30|0\n", {Fields::pairs}},
      {"20:\n1,2005-09-06\n", "1|20|0\n", {Fields::pairs}},
      {R"({"reviewerID": "\u0031", "asin": "20", "style": {"asin": [1]}, "overall": 3.5})"
       "\n"
       R"({"overall": "4", "verified": true, "asin": 30, "reviewerID": 7})",
       clean},
  });
}

TEST(TextForms, Quotes) {
  const ReadOptions fourth{.columns = "1,2,4"};
  expect_forms({
      {"user,text,item,rating\n1,\"a\n\n5,\"\"b\"\",6,2\r\n\",20,3.5\n7,c,30,4\n", clean},
      {"1,20,3.5,\"one two\nthree four five\nsix seven\n\"\n7,30,4,\"\"\n", clean},
      {"user\ttext\titem\trating\n1\t\"a\nb\"\t20\t3.5\n7\tc\t30\t4\n", clean},
      {"user\titem\trating\ttext\n1\t20\t3.5\t\"a \"\"b\"\"\nc\"\n7\t30\t4\td\n", clean},
      {"user,item,rating,text\n1,20,3.5,\"said \\\"wow\\\", left\"\n7,30,4,\"C:\\\"\n", clean},
      {"user,item,rating,text\n1,20,3.5,\"said \\\"wow\nand left\"\n7,30,4,\"a\\\", b\"\n", clean},
      {"1;\"\\\"a\\\"\";8\n2;\"b\\\"\";7\n3;\"c\\\";6\n", "1|\"a\"|8\n2|b\"|7\n3|c\\|6\n"},
      {"1\t20\t\"open\t3.5\n7\t30\t12\"\t4\n", clean, fourth},
      {"1\t20\t\"open\t3.5\n7\t30\tnone\t4\n", clean, fourth},
      {"7\t30\tx\t4\n1\t\"a\tb\"\t2\n", "7|30|4\n1|\"a|2\n", fourth},
  });
}

TEST(TextForms, FoldersAreColumns) {
  const Scratch scratch;
  const ReadOptions timed{.fields = Fields::counts, .times = Times::if_any};
  const auto read = [&](const char* folder, const char* text, const ReadOptions& options) {
    scratch.write(Path(folder) / "part-0", text);
    return read_input(scratch / *Path(folder).begin(), options).lines;
  };
  EXPECT_EQ(read("a/user_id=7", "22,3\n", {}), "7|22|3\n");
  EXPECT_EQ(read("b/user_id=a%3Ab", "22\n", timed), "a:b|22|1\n");
  EXPECT_EQ(read("c/user_id=7", "item_id\nx\n", timed), "7|x|1\n");
  EXPECT_EQ(read("d/user_id=7", "7,22,3\n7,23,4\n", {}), "7|22|3\n7|23|4\n");
  EXPECT_EQ(read("e/movie=5/date=1970-01-02", "rating,user,device\n4,1,web\n", timed),
            "1|5|4|86400\n");
  EXPECT_EQ(read("f/year=1970/month=1/day=3", "1,2,3\n", timed), "1|2|3|172800\n");
  EXPECT_EQ(read("g/dt=19700102", R"({"user":1,"item":2})", timed), "1|2|1|86400\n");
  EXPECT_EQ(read("h/date=1970-01-02", "user,item,time\n1,2,5\n", timed), "1|2|1|5\n");
  EXPECT_EQ(read("i/wer=9", "was,note\n2,5\n", {.columns = "wer,was,note"}), "9|2|5\n");
  EXPECT_EQ(read("j/user=__HIVE_DEFAULT_PARTITION__", "2,5\n", {}), "");
  EXPECT_EQ(read_input(scratch.write("user=bob/own.csv", "1,2,3\n")).lines, "1|2|3\n");
}

TEST(TextForms, SkippedLinesAreCounted) {
  const Scratch scratch;
  const Path path =
      scratch.write("input",
                    "1,20,3.5\n#12,3,4\n% "
                    "note\n2,,3\n\\N,5,3\n2,2,99\n2,3,x\n2,4\n2,5,6\n2,9.78E+12,1\n7,30,4\n");
  ReadOptions options{.rules = {.missing = {99}, .scale = {{1, 5}}, .most_bad_lines = 4}};
  const Reading reading = read_input(path, options);
  EXPECT_EQ(reading.lines, clean);
  EXPECT_EQ(std::tuple(reading.tally.comments, reading.tally.missing, reading.tally.bad),
            std::tuple(2, 3, 4));
  EXPECT_EQ(reading.tally.first_bad.cause, "rating \"x\" is not a number");
  options.rules.most_bad_lines = 3;
  EXPECT_THAT(
      error_of([&] { read_input(path, options); }),
      testing::HasSubstr("input:7: rating \"x\" is not a number (there are more bad lines"));
}

TEST(TextForms, Counts) {
  const ReadOptions counts{Fields::counts};
  expect_forms({
      {"a,b\nc,d\n", "a|b|1\nc|d|1\n", counts},
      {"user,timestamp,song,plays\na,5,b,120\n", "a|b|120\n", counts},
      {"user,item,timestamp\na,b,5\n", "a|b|1\n", counts},
      {"user,item,price\na,b,5\n", "a|b|1\n", counts},
      {"user,item,event,qty\na,b,Add to cart,2\na,c,return,-1\na,(not set),odd,\n",
       "a|b|6\na|c|-5\n", counts},
      {"a,b,5\n", "a|b|1\n", {.fields = Fields::counts, .columns = "1,2"}},
  });
  const Scratch scratch;
  EXPECT_FALSE(read_input(scratch.write("pairs", "a,b\n"), counts).has_values);
  EXPECT_TRUE(read_input(scratch.write("counts", "a,b,2\n"), counts).has_values);
}

TEST(TextForms, Pairs) {
  const ReadOptions pairs{Fields::pairs};
  expect_forms({
      {"ann,up\nbob,jaws\n", "ann|up|0\nbob|jaws|0\n", pairs},
      {"user 1,item 2\n", "user 1|item 2|0\n", pairs},
      {"item\tuser\nup\tann\nitem\tuser\njaws\tbob\n", "ann|up|0\nbob|jaws|0\n", pairs},
      {"user\titem\tprediction\na\tb\t3.1\n", "a|b|0\n", pairs},
      {"1,2,NA\n3,4,four\n5,6\n", "1|2|0\n3|4|0\n5|6|0\n", pairs},
      {"1,2\n", "2|1|0\n", {.fields = Fields::pairs, .columns = "2,1,3"}},
  });
}

TEST(TextForms, Lists) {
  expect_forms({
      {"Ann Lee\n\"bob \"\nLee, Ann\n", "Ann Lee||0\nbob ||0\nLee, Ann||0\n", {Fields::users}},
      {"User ID\n1\n#note\n2\n", "1||0\n2||0\n", {Fields::users}},
      {"nobody\n1\n", "nobody||0\n1||0\n", {Fields::users}},
      {"Film\nMatrix, The\n", "|Film|0\n|Matrix, The|0\n", {Fields::items}},
      {"id\tf0\tf1\na b\t0.5\t1\n", "|a b|0\n", {Fields::items}},
      {"movieId,title,genres\n1,\"Up, up\",Comedy|War\n", "|1|0\n", {Fields::items}},
      {"1 20 3.5\n7 30 4\n", "|20|0\n|30|0\n", {Fields::items}},
  });
}

TEST(TextForms, Times) {
  const ReadOptions times{.times = Times::required};
  expect_forms({
      {"1,2,3,881250949\n", "1|2|3|881250949\n", times},
      {"date,user,item,rating\n1970-01-02,1,2,3\n1970-01-01 00:01:00.5,1,3,3\n"
       "1970-01-01T02:00:00+01:00,1,4,3\n1970-01-01T00:00:07Z,1,5,3\n",
       "1|2|3|86400\n1|3|3|60.5\n1|4|3|3600\n1|5|3|7\n", times},
      {"1,2,3,881250949500\n1,3,3,881250949000000\n", "1|2|3|881250949.5\n1|3|3|881250949\n",
       times},
      {"user,item,rating,date\n1,2,3,19700102\n1,3,3,1970/01/03\n", "1|2|3|86400\n1|3|3|172800\n",
       times},
      {"user,item,rating,time\n1,2,3,\n1,3,3,7\n",
       "1|2|3|nan\n1|3|3|7\n",
       {.times = Times::if_any}},
      {"1,2,3,17\n", "1|2|3\n", {.times = Times::if_any}},
      {"user,item,rating,release_date\n1,2,3,1999-01-01\n", "1|2|3\n", {.times = Times::if_any}},
      {"2:\n1,3,1970-01-02\n", "1|2|3|86400\n", times},
      {"5,1,2\n",
       "1|2|1|5\n",
       {.fields = Fields::counts, .times = Times::required, .columns = "2,3,,1"}},
  });
}

TEST(TextForms, Dates) {
  const Scratch scratch;
  // 2024-01-31 21:30:00 UTC, or the start of that day.
  const std::map<std::string, std::vector<const char*>> forms{
      {"1706736600",
       {"2024-01-31 09:30 PM", "2024-1-31 21:30", "2024-01-31 21:30:00.000 UTC", "2024.01.31 21:30",
        "2024-01-31 22:30:00+01", "1/31/2024 9:30:00 pm", "31.01.2024, 21:30", "1/31/24 21:30",
        "31-JAN-24 09.30.00.000000 PM", "January 31, 2024 at 9:30 PM", "31/Jan/2024:14:30:00 -0700",
        "Wed, 31 Jan 2024 21:30:00 GMT", "Wed Jan 31 14:30:00 -0700 2024",
        "Wed Jan 31 21:30:00 2024", "Wed Jan 31 2024 22:30:00 GMT+0100 (CET)", "20240131T213000Z",
        "202401312130", "20240131213000", "20240131213000000"}},
      {"1706659200", {"31 January 2024", "31-01-2024", "31.01.24", "2024-01-31 12:00 AM"}},
      {"nan", {"21:30:00", "2024-02-30", "2024-01-31 25:00", "2024-01-31 21:30 EST", "1.2.10"}}};
  for (const auto& [seconds, texts] : forms) {
    for (const char* text : texts) {
      const Path path =
          scratch.write("in", fmt::format("user\titem\trating\ttime\n1\t2\t3\t{}", text));
      EXPECT_EQ(read_input(path, {.times = Times::if_any}).lines, "1|2|3|" + seconds + '\n')
          << text;
    }
  }
}

TEST(TextForms, MissingRatingsAreSkippedAndCounted) {
  const Scratch scratch;
  for (const char* text : {"5,5,\n1,20,3.5\n5,6,NA\n5,7,nan\n7,30,4\n",
                           "{\"user\":5,\"item\":5}\n"
                           "{\"user\":1,\"item\":20,\"rating\":3.5}\n"
                           "{\"user\":5,\"item\":6,\"rating\":null}\n"
                           "{\"user\":5,\"item\":7,\"rating\": NaN}\n"
                           "{\"user\":7,\"item\":30,\"rating\":4}\n"}) {
    const Reading reading = read_input(scratch.write("input", text));
    EXPECT_EQ(reading.lines, clean);
    EXPECT_EQ(reading.tally.missing, 3);
  }
}

TEST(TextForms, FolderOfParts) {
  const Scratch scratch;
  scratch.write("parts/part-2.csv.gz", gzipped("item,user,rating\n30,7,4\n"));
  scratch.write("parts/part-1.csv", "");
  scratch.write("parts/day=1/part-0.csv", "user,item,rating\n1,20,3.5");
  scratch.write("parts/_SUCCESS", "done");
  scratch.write("parts/.part-1.csv.crc", "crc");
  const Reading reading = read_input(scratch / "parts");
  EXPECT_EQ(reading.lines, clean);
  EXPECT_EQ(
      reading.description,
      R"(2 files, comma-separated, header; user "user", item "item", rating "rating" (and 1 other layout))");
}

TEST(TextForms, RealFiles) {
  const char* folder = std::getenv("RANKFOLD_DATA_DIR");
  if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "RANKFOLD_DATA_DIR is not set";
  const auto lines_in = [&](const char* name) {
    std::vector<std::string> lines = split(read_input(Path(folder) / name).lines, '\n');
    lines.pop_back();
    return lines;
  };
  EXPECT_EQ(lines_in("matrix-market/ml-train.mtx.gz").size(), 80000);
  EXPECT_EQ(lines_in("matrix-market/ml-test.mtx").size(), 20000);

  const std::vector<std::string> film_trust = lines_in("filmtrust");
  PerSide<std::set<std::string>> ids;
  std::set<std::string> pairs;
  for (const std::string& line : film_trust) {
    const std::vector<std::string> cells = split(line, '|');
    ids.users.insert(cells[0]);
    ids.items.insert(cells[1]);
    pairs.insert(cells[0] + '|' + cells[1]);
  }
  EXPECT_EQ(film_trust.size(), 35497);
  EXPECT_EQ(pairs.size(), 35494);
  EXPECT_EQ(ids.users.size(), 1508);
  EXPECT_EQ(ids.items.size(), 2071);
}

}  // namespace
}  // namespace rankfold::test
