#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "data/merge.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "inference/measures/buy_again.hpp"
#include "inference/measures/list_quality.hpp"
#include "inference/measures/measuring.hpp"
#include "platform/hushed.hpp"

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

/// The lists of some ascending positions among the maker's users, which fit in a batch. Collective.
std::vector<Scored> made_by(ListMaker& maker, std::span<const RowNumber> users) {
  const Range all = users.empty() ? Range{} : Range{users.front(), users.back() + Count{1}};
  const std::vector<Scored> places = maker.make(all).places;
  const std::size_t top = maker.top();
  std::vector<Scored> lists(users.size() * top);
  parallel_steps(users.size(), [&](Count i) {
    std::copy_n(&places[(users[i] - all.begin) * top], top, &lists[i * top]);
  });
  return lists;
}

/// The lists of the test users that have a relevant item.
class TestLists {
 public:
  TestLists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
            const std::string& name, const EvaluateRequest& request, RankBy order, ListMaker* maker)
      : runtime_(runtime),
        model_(model),
        request_(request),
        maker_(maker),
        order_(order),
        rows_(test.matched().numbers.users),
        relevant_(relevant_items(runtime.comm, model, test.matched(), request.relevant_from)),
        shelf_(runtime, model, request.lists, order == RankBy::rating) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const bool is_known =
          rows_[i] != no_row || (maker != nullptr && !maker->history().positions(i).empty());
      if (!relevant_.positions(i).empty()) (is_known ? users_ : strangers_).push_back(i);
    }
    if (is_empty()) refuse("no known user has a relevant rating in {}", name);
    if (request.lists.candidates)
      deal(*request.lists.candidates, test.matched().ratings.ids.users, name);
  }

  /// Those of `all` among the known users for whom `keeps_user` holds, with only the `relevant`
  /// items.
  TestLists(const TestLists& all, const ListOptions& options, RatingMatrix relevant,
            const std::function<bool(Count)>& keeps_user)
      : runtime_(all.runtime_),
        model_(all.model_),
        request_(all.request_),
        order_(all.order_),
        rows_(all.rows_),
        relevant_(std::move(relevant)),
        shelf_(runtime_, model_, options, order_ == RankBy::rating) {
    std::ranges::copy_if(all.users_, std::back_inserter(users_), [&](Count user) {
      return keeps_user(user) && !relevant_.positions(user).empty();
    });
  }

  [[nodiscard]] bool is_empty() const { return !runtime_.comm.any(!users_.empty()); }
  [[nodiscard]] bool has_strangers() const { return runtime_.comm.any(!strangers_.empty()); }
  [[nodiscard]] const RatingMatrix& relevant() const { return relevant_; }

  /// The known users who have no candidates.
  [[nodiscard]] Count dropped() const { return dropped_; }

  struct Wanted {
    bool of_strangers = false;  ///< Of the users whom the model does not know, and not the others.
    bool has_baselines = false;
    const Segments* segments = nullptr;
    std::span<const std::span<float>> columns{};  ///< For each user's, by cut-off and measure.
  };

  /// As ListTally::finish().
  std::vector<Report::Fields> measure(const Wanted& wanted) {
    const Communicator& comm = runtime_.comm;
    Listers listers = listers_for(wanted);
    const Segments* segments = wanted.segments;
    ListTally tally(comm, model_.known, request_.cutoffs, listers.baselines,
                    segments != nullptr ? segments->names.size() : 1);
    const std::vector<RowNumber>& all = wanted.of_strangers ? strangers_ : users_;
    in_rounds(comm, rows_.size(), listers.batch_length, [&](Range batch) {
      const std::span users(std::ranges::lower_bound(all, batch.begin),
                            std::ranges::lower_bound(all, batch.end));
      if (!comm.any(!users.empty())) return;
      const std::vector<ListMeasures> found = tally.add(
          lists_of(users, listers), picked_rows(relevant_, users),
          listed(users.size(),
                 [&](Count i) { return segments != nullptr ? segments->of_user[users[i]] : 0; }));
      const std::size_t cutoffs = request_.cutoffs.size();
      parallel_steps(wanted.columns.empty() ? 0 : found.size(), [&](Count at) {
        const std::span<float>* column = &wanted.columns[at % cutoffs * list_measures.size()];
        for (const auto& [measure_name, field] : list_measures)
          (*column++)[users[at / cutoffs]] = static_cast<float>(found[at].*field);
      });
    });
    return tally.finish();
  }

 private:
  /// What makes the model's lists, and then those of its baselines.
  struct Listers {
    std::optional<Lister> stored{};
    ListMaker* with_history = nullptr;
    std::vector<TopItems>
        impersonal{};  ///< They are the same for all users, but for their own items.
    bool buys_again = false;
    std::vector<std::string_view> baselines{};
    Count batch_length = 0;
  };

  Listers listers_for(const Wanted& wanted) {
    Listers all;
    if (wanted.of_strangers) {
      all.impersonal.push_back(stranger_search(runtime_, model_, request_.lists, shelf_));
      all.batch_length = all.impersonal[0].batch_length();
    } else if (maker_ != nullptr) {
      all.with_history = maker_;
      all.batch_length = maker_->batch_length();
    } else {
      all.batch_length =
          all.stored.emplace(runtime_, model_, request_.lists, order_, shelf_).batch_length();
    }
    if (!wanted.has_baselines) return all;
    const auto add = [&](std::string_view name, bool is_recent) {
      all.baselines.push_back(name);
      all.impersonal.push_back(
          shelf_.search(name, popularity_scoring(runtime_, model_, is_recent)));
    };
    add("most_popular", false);
    if (has_trend(model_)) add("trending", true);
    all.buys_again = request_.lists.include_seen && !wanted.of_strangers &&
                     (model_.has_history() || maker_ != nullptr);
    if (all.buys_again) all.baselines.emplace_back("buy_again");
    return all;
  }

  /// Gives the users their candidates, and drops those who have none.
  void deal(const Input& input, const Dictionary& test_users, const std::string& name) {
    const Communicator& comm = runtime_.comm;
    const UserPairs pairs(runtime_, model_, input, {.fields = Fields::pairs});
    pairs.check_items(runtime_, input);
    Audience audience(test_users);
    shelf_.deal(audience, pairs);
    const auto has_none = [&](Count user) { return shelf_.own_items(user).empty(); };
    dropped_ = comm.sum(std::erase_if(users_, has_none));
    std::erase_if(strangers_, has_none);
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
  }

  /// Those of each lister.
  std::vector<std::vector<Scored>> lists_of(std::span<const RowNumber> users,
                                            Listers& listers) const {
    const Communicator& comm = runtime_.comm;
    const ListOptions& options = request_.lists;
    const Buffer<RowNumber> rows = listed(users.size(), [&](Count i) { return rows_[users[i]]; });
    RatingMatrix seen = model_.known.ratings_of(comm, rows);
    if (listers.with_history != nullptr)
      seen = merge(seen, picked_rows(listers.with_history->history(), users), merge_rule(model_));
    std::vector<Barred> barred(rows.size());
    std::vector<std::span<const RowNumber>> own_items(rows.size());
    parallel_steps(rows.size(), [&](Count i) {
      if (!options.include_seen) barred[i].lists[0] = items_in(seen, i);
      own_items[i] = shelf_.own_items(users[i]);
    });
    std::vector<std::vector<Scored>> lists;
    if (auto& lister = listers.stored)
      lists.push_back(lister->find({lister->stored(rows), seen, barred, own_items}));
    if (listers.with_history != nullptr) lists.push_back(made_by(*listers.with_history, users));
    for (TopItems& best : listers.impersonal)
      lists.push_back(best.find(rows_of_queries(best.scoring(), rows), barred, own_items));
    if (!listers.buys_again) return lists;
    const std::vector<Scored>& filler = options.timeless ? lists[1] : lists.back();
    lists.push_back(
        buy_again(comm, model_, seen, filler, [&](Count i, RowNumber item, Count ratings) {
          return ratings >= options.min_ratings.value_or(0) &&
                 (!options.candidates || std::ranges::binary_search(own_items[i], item));
        }));
    return lists;
  }

  const Runtime& runtime_;
  const TrainedModel& model_;
  const EvaluateRequest& request_;
  ListMaker* maker_ = nullptr;
  RankBy order_;
  std::span<const RowNumber> rows_;  ///< Of each own test user, in the model.
  RatingMatrix relevant_;
  Shelf shelf_;
  Count dropped_ = 0;
  std::vector<RowNumber> users_;      ///< The positions of the known ones that get a list,
  std::vector<RowNumber> strangers_;  ///< and of the others.
};

}  // namespace

void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, ListMaker* maker,
                   Findings& findings) {
  // A maker has said all this already, about the same inputs.
  const Hushed hushed(runtime);
  const Runtime& quiet = maker != nullptr ? hushed.runtime : runtime;
  const RankBy order = choose_order(quiet, model, request.lists);
  const ListScore score(runtime, model, request.lists, order);
  quiet.notify.field("Lists", score.describe());
  TestLists lists(quiet, model, test, name, request, order, maker);
  if (const auto& candidates = request.lists.candidates; candidates && lists.dropped() > 0) {
    runtime.notify.warn("left out the lists of {} without candidates in {}",
                        plural(lists.dropped(), "user"), name_of(*candidates));
  }
  std::vector<std::span<float>> columns;
  if (!findings.per_user.empty()) {
    for (std::size_t index = 0; index < request.cutoffs.size(); ++index) {
      for (const auto& [measure, field] : list_measures)
        columns.emplace_back(findings.per_user.at(measure_key(measure, request.cutoffs, index)));
    }
    for (std::size_t i = 0; i < lists.relevant().rows.size(); ++i)
      findings.relevant.push_back(lists.relevant().positions(i).size());
  }
  Report& report = findings.report;
  report.set("top", request.cutoffs.size() == 1 ? Report(request.cutoffs[0]) : request.cutoffs);
  report.set("timeless", !score.is_for_tomorrow());
  if (request.is_trial) return report.set(lists.measure({}).back());
  findings.report_groups(
      lists.measure({.has_baselines = true, .segments = &findings.segments, .columns = columns}));
  if (lists.has_strangers())
    report.set("cold_start", lists.measure({.of_strangers = true, .has_baselines = true}).back());

  // Only features give new users a list, and new items a place in one.
  const PerSide<Count>& unrated = model.known.summary().unrated;
  if (unrated.users + unrated.items == 0 || request.lists.candidates || maker != nullptr) return;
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
        lists, options, relevant.filtered([&](const Entry&, Count at) {
          return of_new_users || is_new_item[at] == of_new_items;
        }),
        [&](Count user) { return of_new_items || findings.is_new.users[user] == of_new_users; });
    if (!some.is_empty()) findings.report_apart(kind, some.measure({}).back());
  }
}

}  // namespace rankfold
