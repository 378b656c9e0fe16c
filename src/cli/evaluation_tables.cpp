// The report of `evaluate` for people. A line that starts with a key goes on with the model's
// figure, as in any other report.

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "cli/printing.hpp"
#include "core/units.hpp"

namespace rankfold::cli {
namespace {

using Line = std::vector<std::string>;

constexpr std::array<std::string_view, 3> list_baselines{"most_popular", "trending", "buy_again"};

bool is_empty(const Report& value) { return std::holds_alternative<std::monostate>(value.value()); }

/// The characters in UTF-8.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return byte >> 6U != 2; });
}

std::string aligned(const std::vector<Line>& lines) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], width_of(line[i]));
  }
  std::string text;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      text.append(line[i]).append(widths[i] + 2 - width_of(line[i]), ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

/// A table of a model against its baselines, in errors or in lists.
class Comparison {
 public:
  /// Its first columns have the `headings`.
  Comparison(const Report& all, bool of_errors, Line headings) : of_errors_(of_errors) {
    if (of_errors) {
      baselines_ = {"baseline"};
      const double size = all["baseline_rmse"].number();
      if (size > 0) decimals_ = std::max(0, 4 - static_cast<int>(std::lround(std::log10(size))));
    } else {
      std::ranges::copy_if(list_baselines, std::back_inserter(baselines_),
                           [&](std::string_view name) { return all.contains(name); });
    }
    headings.insert(headings.end(), {"model", "95% interval"});
    headings.insert(headings.end(), baselines_.begin(), baselines_.end());
    headings.insert(headings.end(), {"lead", "95% interval", ""});
    lines_.push_back(std::move(headings));
  }

  /// Completes a `line` with one measure of a group of users.
  void add(Line line, const Report& group, const std::string& key) {
    const bool is_mean = group["intervals"].contains(key);
    line.insert(line.end(), {figure(group[key]), is_mean ? range(group["intervals"][key]) : ""});
    for (const std::string_view name : baselines_) {
      line.push_back(of_errors_             ? figure(group["baseline_" + key])
                     : group.contains(name) ? figure(group[name][key])
                                            : "-");
    }
    if (is_mean) {
      const Report& lead = group["leads"][key];
      line.insert(line.end(), {fmt::format("{:+.{}f}", lead["lead"].number(), decimals_),
                               range(lead["interval"]), verdict(lead)});
    }
    lines_.push_back(std::move(line));
  }

  [[nodiscard]] std::string text(std::string_view title) const {
    return lines_.size() == 1 ? "" : fmt::format("\n{}\n{}", title, aligned(lines_));
  }

 private:
  [[nodiscard]] std::string figure(const Report& value) const {
    return is_empty(value) ? "-" : fmt::format("{:.{}f}", value.number(), decimals_);
  }

  [[nodiscard]] std::string range(const Report& ends) const {
    return is_empty(ends) ? "-" : figure(ends.list()[0]) + " to " + figure(ends.list()[1]);
  }

  [[nodiscard]] std::string verdict(const Report& lead) const {
    const std::string& word = lead["verdict"].text();
    const std::string over = (of_errors_ ? "the " : "") + lead["over"].text();
    return word == "behind"    ? "loses to " + over
           : word == "same"    ? "same as " + over
           : word == "unclear" ? "in doubt"
                               : "";
  }

  bool of_errors_;
  int decimals_ = 4;
  std::vector<std::string_view> baselines_;
  std::vector<Line> lines_;
};

/// A user's own text must not break the table, or steer the terminal.
std::string label_of(const Report& name) {
  if (is_empty(name)) return "(none)";
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  if (std::ranges::none_of(name.text(), is_control)) return name.text();
  const std::string quoted = as_json(name);
  return quoted.substr(0, quoted.size() - 1);
}

/// A line for each segment that has this measure.
std::string by_segment(const Report& report, bool of_errors, const std::string& key) {
  const bool by_activity = report["segmented_by"].text() == "activity";
  Comparison table(report, of_errors, {by_activity ? "ratings" : "segment", "users"});
  for (const Report& segment : report["segments"].list()) {
    if (!segment.contains(key)) continue;
    const Count users = segment[of_errors ? "users" : "ranked_users"].count();
    table.add({label_of(segment["segment"]), format_count(users)}, segment, key);
  }
  return table.text(
      fmt::format("By {}: {}", by_activity ? "the users' ratings in training" : "segment", key));
}

std::string error_tables(const Report& report) {
  Comparison table(report, true, {"measure"});
  for (const char* key : {"rmse", "mae"}) table.add({key}, report, key);
  return table.text(fmt::format("Errors in {} of {}", plural(report["count"].count(), "rating"),
                                plural(report["users"].count(), "user"))) +
         by_segment(report, true, "rmse");
}

std::string kind_of_lists(const Report& report) {
  if (!report["timeless"].flag()) return "with the trend";
  if (!report.contains("later_pairs")) return "timeless";
  return fmt::format("timeless; {} of {} are from after the training period",
                     format_count(report["later_pairs"].count()),
                     plural(report["count"].count(), "test pair"));
}

std::string list_tables(const Report& report) {
  Comparison table(report, false, {"measure"});
  std::string headline;
  for (const auto& [key, value] : report["most_popular"].fields()) {
    table.add({key}, report, key);
    if (key.starts_with("ndcg") && (headline.empty() || key == "ndcg@10")) headline = key;
  }
  std::string text = table.text(fmt::format(
      "Lists for {}, {}", plural(report["ranked_users"].count(), "user"), kind_of_lists(report)));
  text += by_segment(report, false, headline);
  if (!report.contains("cold_start")) return text;
  const Report& strangers = report["cold_start"];
  Comparison apart(strangers, false, {"measure"});
  apart.add({"cold_start." + headline}, strangers, headline);
  return text + apart.text(fmt::format("Lists for {} whom the model does not know",
                                       plural(strangers["ranked_users"].count(), "user")));
}

}  // namespace

std::string as_evaluation(const Report& report) {
  std::set<std::string_view> in_tables{"users",    "baseline_mae", "rmse",
                                       "mae",      "intervals",    "leads",
                                       "segments", "segmented_by", "cold_start"};
  in_tables.insert(list_baselines.begin(), list_baselines.end());
  const bool has_lists = report.contains("most_popular");
  Report rest;
  for (const auto& [key, value] : report.fields()) {
    if (!in_tables.contains(key) && !(has_lists && report["most_popular"].contains(key)))
      rest.set(key, value);
  }
  return as_lines(rest) + (report.contains("rmse") ? error_tables(report) : "") +
         (has_lists ? list_tables(report) : "");
}

}  // namespace rankfold::cli
