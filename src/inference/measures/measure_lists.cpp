#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/measures/list_quality.hpp"
#include "inference/measures/measuring.hpp"

namespace rankfold {
namespace {

/// The relevant items of each own test user, under the model's numbers. An unknown item is no_row,
/// and a miss in every list.
RatingMatrix relevant_items(const Communicator& comm, const TrainedModel& model,
                            const RenumberedRatings& test, std::optional<double> relevant_from) {
  const RatingMatrix& given = test.ratings.by_user;
  RatingMatrix items{.rows = {0, given.rows.size()},
                     .offsets = given.offsets,
                     .columns = Buffer<RowNumber>(given.size()),
                     .values = given.values};
  RowNumber* next = items.columns.data();
  test.in_rounds(comm, round_length(comm), [&](std::span<const Entry> pairs) {
    parallel_steps(pairs.size(), [&](Count i) { next[i] = pairs[i].column; });
    next += pairs.size();
  });
  const bool takes_counts = model.takes_counts();
  items = items.filtered([&](const Entry& entry, Count) {
    return relevant_from ? entry.value >= static_cast<float>(*relevant_from)
                         : entry.value > 0 || !takes_counts;
  });
  parallel_rows(items, [&](Range rows, int) {
    for (Count i = rows.begin; i < rows.end; ++i)
      std::sort(items.columns.data() + items.offsets[i],
                items.columns.data() + items.offsets[i + 1]);
  });
  return items;
}

/// The lists of the known test users that have a relevant item.
class TestLists {
 public:
  TestLists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
            const std::string& name, const EvaluateRequest& request, RankBy order)
      : runtime_(runtime),
        model_(model),
        request_(request),
        rows_(test.matched().numbers.users),
        relevant_(relevant_items(runtime.comm, model, test.matched(), request.relevant_from)),
        shelf_(runtime, model, request.lists, order == RankBy::rating) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i] != no_row && !relevant_.positions(i).empty()) users_.push_back(i);
    }
    if (!runtime.comm.any(!users_.empty()))
      refuse("no known user has a relevant rating in {}", name);
    if (request.lists.candidates)
      deal(*request.lists.candidates, test.matched().ratings.ids.users, name);
  }

  /// Those of `all` among the users for whom `keeps_user` holds, with only the `relevant` items.
  TestLists(const TestLists& all, const ListOptions& options, RankBy order, RatingMatrix relevant,
            const std::function<bool(Count)>& keeps_user)
      : runtime_(all.runtime_),
        model_(all.model_),
        request_(all.request_),
        rows_(all.rows_),
        relevant_(std::move(relevant)),
        shelf_(runtime_, model_, options, order == RankBy::rating) {
    std::ranges::copy_if(all.users_, std::back_inserter(users_), [&](Count user) {
      return keeps_user(user) && !relevant_.positions(user).empty();
    });
  }

  [[nodiscard]] bool is_empty() const { return !runtime_.comm.any(!users_.empty()); }

  /// One for each cut-off. Any `columns` get each user's, by cut-off and then by measure.
  std::vector<ListQuality> measure(std::string_view name, Scoring scoring,
                                   std::span<const std::span<float>> columns = {}) {
    const Communicator& comm = runtime_.comm;
    const std::size_t cutoffs = request_.cutoffs.size();
    TopItems best = shelf_.search(name, std::move(scoring));
    ListTally tally(comm, request_.cutoffs);
    in_rounds(comm, users_.size(), best.batch_length(), [&](Range batch) {
      const auto users = std::span(users_).subspan(batch.begin, batch.size());
      std::vector<std::span<const RowNumber>> relevant;
      for (const Count user : users) relevant.push_back(items_in(relevant_, user));
      const std::vector<ListMeasures> found =
          tally.add(lists_of(best, users), best.top(), relevant);
      for (std::size_t at = 0; !columns.empty() && at < found.size(); ++at) {
        const std::span<float>* column = &columns[at % cutoffs * list_measures.size()];
        for (const auto& [measure_name, field] : list_measures)
          (*column++)[users[at / cutoffs]] = static_cast<float>(found[at].*field);
      }
    });
    return tally.finish();
  }

  [[nodiscard]] const RatingMatrix& relevant() const { return relevant_; }

 private:
  /// Gives the users their candidates, and drops those who have none.
  void deal(const Input& input, const Dictionary& test_users, const std::string& name) {
    const Communicator& comm = runtime_.comm;
    const UserPairs pairs(runtime_, model_, input, {.fields = Fields::pairs});
    pairs.check_items(runtime_, input);
    Audience audience(test_users);
    shelf_.deal(audience, pairs);
    const Count dropped =
        comm.sum(std::erase_if(users_, [&](Count user) { return shelf_.own_items(user).empty(); }));
    const auto can_hit = [&](Count user) {
      return std::ranges::any_of(items_in(relevant_, user), [&](RowNumber item) {
        return std::ranges::binary_search(shelf_.own_items(user), item);
      });
    };
    if (!comm.any(std::ranges::any_of(users_, can_hit))) {
      refuse(
          "none of the relevant pairs in {} are among the candidates in {}, so every measure would "
          "be zero; add them to it, and check how the ids are written",
          name, name_of(input));
    }
    if (dropped > 0) {
      runtime_.notify.warn("left out the lists of {} without candidates in {}",
                           plural(dropped, "user"), name_of(input));
    }
  }

  std::vector<Scored> lists_of(TopItems& best, std::span<const Count> users) const {
    std::vector<RowNumber> rows;
    std::vector<std::span<const RowNumber>> own_items;
    for (const Count user : users) {
      rows.push_back(rows_[user]);
      own_items.push_back(shelf_.own_items(user));
    }
    const RatingMatrix seen = request_.lists.include_seen
                                  ? empty_rows({0, rows.size()})
                                  : model_.known.ratings_of(runtime_.comm, rows);
    std::vector<Barred> barred(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) barred[i].lists[0] = items_in(seen, i);
    return best.find(rows_of_queries(best.scoring(), rows), barred, own_items);
  }

  const Runtime& runtime_;
  const TrainedModel& model_;
  const EvaluateRequest& request_;
  std::span<const RowNumber> rows_;  ///< Of each own test user, in the model.
  RatingMatrix relevant_;
  Shelf shelf_;
  std::vector<Count> users_;  ///< The positions of those that get a list.
};

}  // namespace

void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, Findings& findings) {
  const RankBy order = choose_order(runtime, model, request.lists);
  TestLists lists(runtime, model, test, name, request, order);
  const auto fields_of = [&](const std::vector<ListQuality>& all) {
    Report::Fields fields;
    for (std::size_t index = 0; index < all.size(); ++index) {
      for (const auto& [measure, field] : list_measures)
        fields.emplace_back(request.key(measure, index), all[index].*field);
      fields.emplace_back(request.key("coverage", index),
                          static_cast<double>(all[index].listed_items) /
                              static_cast<double>(model.known.size(Side::items)));
    }
    return fields;
  };
  std::vector<std::span<float>> columns;
  if (!findings.per_user.empty()) {
    for (std::size_t index = 0; index < request.cutoffs.size(); ++index) {
      for (const auto& [measure, field] : list_measures)
        columns.emplace_back(findings.per_user.at(request.key(measure, index)));
    }
    for (std::size_t i = 0; i < lists.relevant().rows.size(); ++i)
      findings.relevant.push_back(lists.relevant().positions(i).size());
  }
  const std::vector<ListQuality> own =
      lists.measure(name_of(order), model_scoring(runtime, model, order), columns);
  Report& report = findings.report;
  report.set("top", request.cutoffs.size() == 1 ? Report(request.cutoffs[0]) : request.cutoffs);
  report.set("ranked_users", own.front().users);
  report.set(fields_of(own));
  report.set("most_popular",
             fields_of(lists.measure("popular", popularity_scoring(runtime, model))));

  // Only features give new users a list, and new items a place in one.
  const PerSide<Count>& unrated = model.known.summary().unrated;
  if (unrated.users + unrated.items == 0 || request.lists.candidates) return;
  const RatingMatrix& relevant = lists.relevant();
  const std::vector<bool> is_new_item =
      model.known.are_new(runtime.comm, Side::items, relevant.columns);
  for (std::size_t kind = 0; kind < Findings::kinds.size(); ++kind) {
    const bool of_new_users = Findings::kinds[kind] == "new_users";
    const bool of_new_items = Findings::kinds[kind] == "new_items";
    ListOptions options = request.lists;
    options.only_unrated = of_new_items;
    if (of_new_items && (options.min_ratings > 0 || options.items ||
                         model.record.trained_on.features.items.count == 0 || unrated.items == 0))
      continue;
    if (!of_new_users && !of_new_items && unrated.items > 0)
      options.min_ratings = std::max<Count>(options.min_ratings.value_or(0), 1);
    TestLists some(
        lists, options, order, relevant.filtered([&](const Entry&, Count at) {
          return of_new_users || is_new_item[at] == of_new_items;
        }),
        [&](Count user) { return of_new_items || findings.is_new.users[user] == of_new_users; });
    if (some.is_empty()) continue;
    const std::vector<ListQuality> found =
        some.measure(name_of(order), model_scoring(runtime, model, order));
    findings.report_apart(kind, {{"ranked_users", found.front().users}});
    findings.report_apart(kind, fields_of(found));
  }
}

}  // namespace rankfold
