#include "ingest/plan/read_options.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/plan/events.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {

void LineRules::read(OptionReader& reader) {
  for (const double value : reader.list(option::missing))
    missing.push_back(static_cast<float>(value));
  if (const std::vector<double> ends = reader.list(option::range); !ends.empty()) {
    if (ends.size() != 2 || ends[0] >= ends[1])
      refuse("{} takes the lowest and the highest rating, such as 1,5", option::range);
    scale = {static_cast<float>(ends[0]), static_cast<float>(ends[1])};
  }
  most_bad_lines = reader.find(option::skip_bad_lines).value_or(most_bad_lines);
}

void ReadOptions::read(const Options& format) {
  OptionReader reader(format);
  columns = reader.get(option::columns);
  separator = reader.get(option::separator);
  is_adjacency = reader.choice(option::format) == 1;
  time_format = reader.get(option::time_format);
  if (!time_format.empty() && time_format.find('%') == std::string::npos)
    refuse("{} takes a format of strptime, such as %d/%m/%Y", option::time_format);
  if (const std::string events = reader.get(option::events); !events.empty()) {
    rules.events += (rules.events.empty() ? "" : ",") + ingest::EventWeights(events).with({});
    names_events = true;
  }
  rules.read(reader);
  reader.refuse_unread("the format of files");
  if (columns.empty() || is_list()) return;
  const std::vector<std::string> choices = split(columns, ',');
  const std::size_t needed = fields == Fields::ratings ? 3 : 2;
  const auto is_empty = [](const std::string& choice) { return trimmed(choice).empty(); };
  if (choices.size() < needed || choices.size() > 4 ||
      std::ranges::any_of(std::span(choices).first(needed), is_empty)) {
    refuse("{}: expected {}, as names or as positions from 1", option::columns(shown(columns)),
           needed == 3 ? "user,item,rating[,time]" : "user,item[,rating[,time]]");
  }
}

}  // namespace rankfold
