#include "ingest/plan/roles.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold::ingest {

std::string no_ratings() {
  return fmt::format("there is no rating column; to learn from user-item pairs alone, use {}",
                     option::model("implicit"));
}

TableHead::TableHead(std::vector<std::string> cells, bool has_header, Names folder_keys,
                     const ReadOptions& options)
    : names_(cells.size()), width_(cells.size()), options_(options) {
  (has_header ? names_ : first_line_) = std::move(cells);
  names_.insert(names_.end(), folder_keys.begin(), folder_keys.end());
}

void TableHead::refuse_columns(std::string_view cause) const {
  constexpr std::size_t most = 16;
  const bool is_named = first_line_.empty();
  const Names cells = is_named ? names_ : first_line_;
  std::string list;
  for (const std::string& cell : cells.first(std::min(cells.size(), most)))
    list += (list.empty() ? "" : ", ") + shown(cell);
  const char* roles = options_.times == Times::required ? "user,item,rating,time"
                      : options_.wants_values()         ? "user,item,rating"
                                                        : "user,item";
  refuse("{}. The {} {}{}. {}", cause, is_named ? "columns are" : "first line has", list,
         cells.size() > most ? ", ..." : "",
         options_.is_list() ? "Give one id per line, or a table with a header such as user or item"
                            : fmt::format("Choose with {}, giving {}positions from 1",
                                          option::columns(roles), is_named ? "names or " : ""));
}

int TableHead::named(Role role, std::size_t first, std::size_t end) const {
  const Names names = Names(names_).subspan(first, end - first);
  const auto fit_of = [&](const std::string& name) {
    const Fit own = fit(name, role, options_.fields);
    return std::pair(own, role == Role::time && own != Fit::none ? time_preference(name) : 0);
  };
  const auto best = std::ranges::max_element(names, {}, fit_of);
  if (best == names.end() || fit_of(*best).first == Fit::none) return no_column;
  if (std::ranges::count(names, fit_of(*best), fit_of) == 1 &&
      std::ranges::none_of(names_, [&](const auto& name) { return are_rivals(*best, name, role); }))
    return static_cast<int>(first + (best - names.begin()));
  if (role == Role::time && options_.times != Times::required) return no_column;
  refuse_columns(fmt::format("more than one column could be the {}", name_of(role)));
}

int TableHead::named(Role role) const {
  const int own = named(role, 0, width_);
  const int folder = named(role, width_, names_.size());
  if (own == no_column || folder == no_column) return std::max(own, folder);
  // An id goes before a name, but a file's own times are finer than its folder's date.
  return role != Role::time && fit(names_[folder], role) > fit(names_[own], role) ? folder : own;
}

Columns TableHead::by_name(const std::function<bool(int)>& has_numbers) const {
  Columns columns;
  for (const Side side : both_sides) {
    if (!options_.wants(side)) continue;
    int& column = columns[role_of(side)] = named(role_of(side));
    if (column == no_column && options_.is_list()) column = column_named(names_, "id");
    if (column == no_column)
      refuse_columns(fmt::format("cannot tell which column is the {}", name_of(role_of(side))));
  }
  if (options_.wants_values()) columns[Role::value] = named(Role::value);
  if (!options_.wants_values() || columns.has(Role::value)) return columns;

  if (const auto count = std::ranges::find_if(names_, is_count_name); count != names_.end()) {
    refuse_columns(fmt::format("{} names counts, not ratings; use {}, unless they are ratings",
                               shown(*count), option::model("implicit")));
  }
  if (options_.fields == Fields::ratings) refuse_columns(no_ratings());
  // In a wide export, numbers are one more fact about a line. Alone beside the ids, they may be
  // what the table is about.
  std::vector<int> others;
  for (int column = 0; std::cmp_less(column, width_); ++column) {
    const auto fits = [&](Role role) { return fit(names_[column], role) != Fit::none; };
    if (!is_index_name(names_[column]) && std::ranges::none_of(all_roles, fits))
      others.push_back(column);
  }
  if (others.size() == 1 && !is_no_count_name(names_[others[0]]) &&
      !is_event_name(names_[others[0]]) && has_numbers(others[0])) {
    refuse_columns("cannot tell whether a column holds the counts; name two columns if none does");
  }
  return columns;
}

int TableHead::chosen(std::string_view choice) const {
  if (is_digits(choice)) {
    const Count position = parse_count(choice).value_or(0);
    if (position >= 1 && position <= names_.size()) return static_cast<int>(position) - 1;
    refuse_columns(fmt::format("there is no column {}", choice));
  }
  const int column = column_named(names_, choice);
  if (column == no_column) refuse_columns(fmt::format("no column is named {}", shown(choice)));
  if (std::ranges::count(Names(names_).first(width_), names_[column]) > 1)
    refuse_columns(fmt::format("more than one column is named {}", shown(choice)));
  return column;
}

Columns TableHead::by_choice() const {
  std::vector<std::string> choices = split(options_.columns, ',');
  choices.resize(all_roles.size());
  Columns columns;
  for (const Role role : all_roles) {
    const std::string_view choice = trimmed(choices[static_cast<std::size_t>(role)]);
    if (choice.empty() || (role == Role::value && !options_.wants_values()) ||
        (role == Role::time && options_.times == Times::none)) {
      continue;
    }
    const int column = chosen(choice);
    if (columns.uses(column)) refuse_columns("a column is chosen twice");
    columns[role] = column;
  }
  return columns;
}

Columns TableHead::find(const std::function<bool(int)>& has_numbers) const {
  Columns columns =
      options_.columns.empty() || options_.is_list() ? by_name(has_numbers) : by_choice();
  // Positions are better than no times at all.
  const auto positions =
      static_cast<int>(std::ranges::find_if(names_, is_position_name) - names_.begin());
  if (options_.times == Times::if_any && !columns.has(Role::time) &&
      std::cmp_less(positions, width_) && !columns.uses(positions) &&
      named(Role::time) == no_column && has_numbers(positions))
    columns[Role::time] = positions;
  if (options_.fields == Fields::counts) add_kinds(columns, has_numbers);
  return columns;
}

void TableHead::add_kinds(Columns& columns, const std::function<bool(int)>& has_numbers) const {
  const int value = columns[Role::value];
  const bool is_chosen = !options_.columns.empty();
  // The weights of a model hold for its new lines, if those have kinds.
  const bool has_weights = !options_.rules.events.empty() && value != no_column;
  const auto named = std::ranges::find_if(names_, is_event_name);
  if (is_chosen && value != no_column && is_event_name(names_[value])) {
    columns.kinds = value;
  } else if (named != names_.end()) {
    const bool has_ratings = value != no_column && is_rating_name(names_[value]);
    if (options_.names_events || (!has_ratings && (has_weights || !is_chosen)))
      columns.kinds = static_cast<int>(named - names_.begin());
  } else if (is_chosen && has_weights && std::cmp_less(value, width_)) {
    if (options_.names_events || !has_numbers(value)) columns.kinds = value;
  }
  if (columns.kinds == value) columns[Role::value] = no_column;
}

Columns TableHead::find_typed(const std::function<bool(int)>& has_numbers) const {
  const bool wants_users = options_.wants(Side::users);
  Columns columns;
  if (options_.is_list() && names_.size() == 1 &&
      fit(names_[0], wants_users ? Role::item : Role::user) == Fit::none) {
    columns[wants_users ? Role::user : Role::item] = 0;
  } else {
    columns = find(has_numbers);
  }
  add_time(columns);
  return columns;
}

void TableHead::add_time(Columns& columns) const {
  if (options_.times == Times::none) return;
  if (!columns.has(Role::time)) {
    if (const int column = named(Role::time); !columns.uses(column)) columns[Role::time] = column;
  }
  if (!columns.has(Role::time) && options_.times == Times::required)
    refuse_columns("a timestamp or date column is needed, but none was found");
}

void TableHead::describe(TablePlan& plan) const {
  const Columns& columns = plan.columns;
  plan.names = names_;
  InputFacts& facts = plan.facts;
  facts.has_values = columns.has(Role::value) || columns.kinds != no_column;
  facts.is_vague = columns.has(Role::value) && is_vague_name(names_[columns[Role::value]]);
  facts.has_times = columns.has(Role::time);
  facts.has_dates = facts.has_times && is_date_name(names_[columns[Role::time]]);
  facts.has_positions = facts.has_times && is_position_name(names_[columns[Role::time]]);
  for (const Role role : all_roles) {
    if (!columns.has(role)) continue;
    const std::string& name = names_[columns[role]];
    const bool is_count = role == Role::value && is_count_name(name);
    if (is_count) facts.count_name = name;
    facts.description += fmt::format(
        "{}{} {}{}", facts.description.empty() ? "" : ", ", is_count ? "count" : name_of(role),
        name.empty() ? fmt::format("in column {}", columns[role] + 1) : shown(name),
        std::cmp_less(columns[role], width_) ? "" : " from the folders");
  }
  if (columns.kinds == no_column) {
    if (options_.names_events && options_.fields == Fields::counts) {
      refuse_columns(
          fmt::format("{} needs a column of kinds of event, such as event_type, or else one that "
                      "is chosen in place of the rating",
                      option::events));
    }
    return;
  }
  if (facts.count_name.empty()) facts.count_name = "count";
  const std::string& name = names_[columns.kinds];
  facts.description += name.empty() ? fmt::format(", event in column {}", columns.kinds + 1)
                                    : ", event " + shown(name);
}

std::vector<std::string> numbered_names(std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 1; i <= count; ++i) names.push_back(fmt::format("column {}", i));
  return names;
}

std::size_t id_column(Names names, Side side) {
  const auto fit_of = [&](const std::string& name) { return fit(name, role_of(side)); };
  const auto best = std::ranges::max_element(names, {}, fit_of);
  if (best != names.end() && fit_of(*best) == Fit::certain) return best - names.begin();
  if (const int id = column_named(names, "id"); id != no_column) return id;
  if (best != names.end() && fit_of(*best) == Fit::likely) return best - names.begin();
  const auto key = std::ranges::find_if(names, [&](const std::string& name) {
    return fit_of(name) != Fit::none && is_key_name(name);
  });
  if (key != names.end()) return key - names.begin();
  if (!names.empty() && fit(names[0], role_of(other(side))) == Fit::certain) {
    refuse("these look like features of {}; if {} holds {}, name it \"id\"", name_of(other(side)),
           shown(names[0]), name_of(side));
  }
  return 0;
}

}  // namespace rankfold::ingest
