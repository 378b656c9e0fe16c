#include "inference/lists/list_maker.hpp"

#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "data/merge.hpp"
#include "inference/fold_in/user_fit.hpp"

namespace rankfold {
namespace {

constexpr std::string_view anonymous_user = "(anonymous)";

UserPairs read_history(const Runtime& runtime, const TrainedModel& model, const Input& input) {
  const Communicator& comm = runtime.comm;
  const bool counts = model.takes_counts();
  UserPairs history(runtime, model, input,
                    {.fields = counts ? Fields::counts : Fields::ratings,
                     .times = Times::if_any,
                     .rules = {.events = model.known.provenance().events}},
                    model.has_history() ? &model.known.provenance().ledger : nullptr);
  if (history.total == 0) return history;
  history.check_items(runtime, input);
  double lowest = INFINITY;
  double highest = -lowest;
  for (const Entry& entry : history.entries) {
    lowest = std::min(lowest, double{entry.value});
    highest = std::max(highest, double{entry.value});
  }
  check_scale(model, comm.min(lowest), comm.max(highest), name_of(input));
  runtime.notify.field("History", history.description);
  return history;
}

}  // namespace

/// The inputs that may decide who gets a list.
struct ListMaker::Inputs {
  RankBy order;
  std::optional<IdList> users;
  std::optional<UserPairs> candidates;
  std::optional<UserPairs> history;
  std::optional<UserPairs> features;

  Inputs(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& listed,
         const ListRequest& request)
      : order(choose_order(runtime, model, request.lists)) {
    const Communicator& comm = runtime.comm;
    if (!request.history && !request.features) check_seen_are_known(model, request.lists);
    if (listed) {
      users = read_id_list(comm, *listed, Side::users);
      if (!paths_of(*listed).empty() && !comm.any(users->size() > 0))
        refuse("{} lists no users", name_of(*listed));
    }
    if (const std::optional<Input>& input = request.lists.candidates) {
      candidates.emplace(runtime, model, *input, ReadOptions{.fields = Fields::pairs});
      if (candidates->total == 0 && !paths_of(*input).empty())
        refuse("{} holds no pairs", name_of(*input));
      candidates->check_items(runtime, *input);
    }
    if (request.history && !is_empty_file(comm, *request.history))
      history = read_history(runtime, model, *request.history);
    if (request.history && (!history || history->total == 0)) {
      history.reset();
      // It is still somebody's history, and no call for everyone's lists.
      if (!users && !candidates && !request.features) {
        users.emplace();
        if (comm.is_root()) users->push_back(anonymous_user);
      }
    }
    if (request.features)
      features.emplace(comm, FreshFeatures(runtime, model, *request.features, Side::users));
    if (users || candidates || !history || !features) return;
    // The last rank takes them, so that they follow those of the history.
    const Router router(comm, features->users.size(), [&](std::size_t) { return comm.size() - 1; });
    const IdList others = router.send_ids(features->users);
    users = history->users;
    for (std::size_t i = 0; i < others.size(); ++i) users->push_back(others[i]);
  }

  /// None for all users of the model.
  [[nodiscard]] const IdList* named() const {
    if (users) return &*users;
    if (candidates) return &candidates->users;
    if (history) return &history->users;
    return features ? &features->users : nullptr;
  }
};

/// The users of a batch whose lists have one source.
struct ListMaker::Group {
  Count first;                       ///< The batch's first position among the audience's own,
  std::vector<RowNumber> positions;  ///< and theirs.
  std::vector<RowNumber> rows;       ///< In the model, or no_row.
};

ListMaker::ListMaker(const Runtime& runtime, const TrainedModel& model,
                     const std::optional<Input>& users, const ListRequest& request)
    : ListMaker(runtime, model, request, Inputs(runtime, model, users, request)) {}

ListMaker::ListMaker(const Runtime& runtime, const TrainedModel& model, const IdList& users,
                     const ListRequest& request)
    : ListMaker(runtime, model, request, [&] {
        Inputs inputs(runtime, model, std::nullopt, request);
        inputs.users = users;
        return inputs;
      }()) {}

ListMaker::ListMaker(const Runtime& runtime, const TrainedModel& model, const ListRequest& request,
                     const Inputs& inputs)
    : runtime_(runtime),
      model_(model),
      request_(request),
      order_(inputs.order),
      is_for_all_(inputs.named() == nullptr),
      audience_(is_for_all_ ? Audience(model.known.ids(runtime.comm, Side::users))
                            : Audience(runtime.comm, *inputs.named())),
      shelf_(runtime, model, request.lists, order_ == RankBy::rating),
      best_(prepare(inputs)) {}

Lister ListMaker::prepare(const Inputs& inputs) {
  if (inputs.history) history_ = audience_.gather(runtime_.comm, *inputs.history, Repeats::keep);
  if (inputs.features) features_ = audience_.gather(runtime_.comm, *inputs.features, Repeats::keep);
  if (inputs.candidates) shelf_.deal(audience_, *inputs.candidates);
  if (request_.exclude) excluded_ = Exclusions(runtime_, model_, *request_.exclude, audience_);
  Lister lister(runtime_, model_, request_.lists, order_, shelf_);
  runtime_.notify.field("Lists", lister.score().describe());
  if (inputs.history && lister.score().reads_order()) {
    in_order_ = audience_.gather(runtime_.comm, inputs.history->in_order(runtime_.comm, model_),
                                 Repeats::keep);
  }
  return lister;
}

Count ListMaker::batch_length() const {
  return divide_up(best_.batch_length(), 1 + request_.explain / 4);
}

UserLists ListMaker::make(Range users) {
  const Communicator& comm = runtime_.comm;
  Buffer<RowNumber> rows(users.size());
  if (is_for_all_) {
    std::iota(rows.begin(), rows.end(),
              model_.known.ids(comm, Side::users).own().begin + users.begin);
  } else {
    rows = model_.known.find(comm, Side::users, slice(audience_.own(), users));
  }
  UserLists out;
  for (Count i = 0; i < users.size(); ++i) {
    const bool has_history = history_ && !history_->positions(users.begin + i).empty();
    const bool has_features = features_ && !features_->positions(users.begin + i).empty();
    out.sources.push_back(has_history         ? ListSource::history
                          : rows[i] != no_row ? ListSource::model
                          : has_features      ? ListSource::features
                                              : ListSource::popular);
  }
  for (const ListSource source :
       {ListSource::model, ListSource::history, ListSource::features, ListSource::popular}) {
    Group group{.first = users.begin};
    for (Count i = 0; i < users.size(); ++i) {
      if (out.sources[i] != source) continue;
      group.positions.push_back(users.begin + i);
      group.rows.push_back(rows[i]);
    }
    if (comm.any(!group.rows.empty())) make(source, group, out);
  }
  return out;
}

/// Those of `ratings` that fold-in would fit the users to.
RatingMatrix ListMaker::to_fit(const Group& group, const RatingMatrix& ratings) const {
  if (!history_) return empty_rows(ratings.rows);
  const Communicator& comm = runtime_.comm;
  const RatingMatrix fresh = picked_rows(*history_, group.positions);
  return users_to_fit(model_, {ratings, footing_of(comm, model_, ratings.columns)},
                      {fresh, footing_of(comm, model_, fresh.columns)});
}

TopItems& ListMaker::strangers() {
  return popular_ ? *popular_
                  : popular_.emplace(stranger_search(runtime_, model_, request_.lists, shelf_));
}

void ListMaker::make(ListSource source, const Group& group, UserLists& out) {
  const std::size_t reasons = request_.explain;
  const bool include_seen = request_.lists.include_seen;
  if (source == ListSource::model) {
    // A history is all that such a model is told, however little of it is left.
    if (!request_.history) check_seen_are_known(model_, request_.lists);
    if (reasons > 0 && !model_.has_history()) {
      refuse("{} was trained with {}, so {} needs the users' ratings from {}", model_.name,
             option::no_history, option::explain, spell_option("history"));
    }
  }
  const bool is_stranger = source == ListSource::popular;
  // What the model has kept of each user, merged with any history.
  const bool needs_ratings = !include_seen || reasons > 0 || source == ListSource::history ||
                             best_.score().reads_ratings();
  RatingMatrix ratings = needs_ratings ? model_.known.ratings_of(runtime_.comm, group.rows)
                                       : empty_rows({0, group.rows.size()});
  std::optional<RatingMatrix> in_order;
  if (source == ListSource::history && history_) {
    const auto with = [&](const RatingMatrix& history) {
      return merge(ratings, picked_rows(history, group.positions), merge_rule(model_));
    };
    if (in_order_) in_order = with(*in_order_);
    ratings = with(*history_);
  }
  PartRows users;
  if (source == ListSource::history || source == ListSource::features) {
    const RatingMatrix features =
        features_ ? picked_rows(*features_, group.positions) : RatingMatrix();
    const std::vector<std::size_t> parts = scored_parts(model_, order_);
    const RatingMatrix fitted = to_fit(group, ratings);
    for (const std::size_t part : parts) {
      // What follows a history depends on its items alone.
      const bool is_unread = order_ == RankBy::next && part == parts.back() && !features_;
      users.push_back(is_unread ? FactorTable(model_.specs[part].method.layout.shape(Side::users),
                                              group.rows.size())
                                : fit_users(runtime_, model_, part, fitted, group.rows,
                                            features_ ? &features : nullptr));
    }
  } else if (!is_stranger) {
    users = best_.stored(group.rows);
  }
  std::vector<Barred> barred(group.rows.size());
  std::vector<std::span<const RowNumber>> own_items;
  for (std::size_t i = 0; i < barred.size(); ++i) {
    if (!include_seen) barred[i].lists[0] = items_in(ratings, i);
    if (excluded_.by_user) barred[i].lists[1] = items_in(*excluded_.by_user, group.positions[i]);
    barred[i].lists[2] = excluded_.for_all;
    own_items.push_back(shelf_.own_items(group.positions[i]));
  }
  std::vector<PlaceTerms> terms;
  std::vector<Scored> lists =
      is_stranger
          ? strangers().find(rows_of_queries(strangers().scoring(), group.rows), barred, own_items)
          : best_.find({users, in_order ? *in_order : ratings, barred, own_items},
                       reasons > 0 ? &terms : nullptr);

  std::vector<Reason> found;
  if (reasons > 0 && !is_stranger) {
    const FootedRatings all{ratings, footing_of(runtime_.comm, model_, ratings.columns)};
    const RatingMatrix causes = users_to_fit(model_, all, all);
    found = explain(runtime_, model_, {order_, users, causes, lists, terms, top()}, reasons);
  }
  if (barred.size() == out.sources.size()) {
    found.resize(lists.size() * reasons);
    out.places = std::move(lists);
    out.reasons = std::move(found);
    return;
  }
  out.places.resize(out.sources.size() * top());
  out.reasons.resize(out.places.size() * reasons);
  for (std::size_t i = 0; i < barred.size(); ++i) {
    const Count place = (group.positions[i] - group.first) * top();
    std::copy_n(&lists[i * top()], top(), &out.places[place]);
    if (!found.empty())
      std::copy_n(&found[i * top() * reasons], top() * reasons, &out.reasons[place * reasons]);
  }
}

}  // namespace rankfold
