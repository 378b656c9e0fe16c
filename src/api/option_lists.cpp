#include "api/option_lists.hpp"

#include "api/states.hpp"
#include "core/hash.hpp"
#include "ingest/side_features.hpp"

namespace rankfold {
namespace {

static_assert(option::ranks.most == bucket_count && option::most_rows == no_row - 1);

/// Such as " (default 64; bayes 32)".
std::string defaults_of(const OptionInfo& option) {
  if (option.fallback.empty()) return {};
  std::string text = fmt::format(" (default {}", option.fallback);
  for (const ModelKind& kind : model_kinds()) {
    const Settings& own = kind.defaults.given();
    if (const auto found = own.find(std::string(option.name)); found != own.end())
      text += fmt::format("; {} {}", kind.name, found->second);
  }
  return text + ")";
}

}  // namespace

OptionDescription described(const OptionInfo& option) {
  std::string help(option.help);
  help.insert(std::min(help.find('\n'), help.size()), defaults_of(option));
  return {.name = std::string(option.name),
          .type = option.type,
          .is_list = option.is_list,
          .value = std::string(option.value),
          .help = help};
}

OptionInfo meaning(OptionInfo option, std::string_view value, std::string_view help) {
  option.value = value;
  option.help = help;
  option.fallback = {};
  return option;
}

OptionGroup group(std::string title, std::initializer_list<OptionInfo> options) {
  OptionGroup made{.title = std::move(title)};
  std::ranges::transform(options, std::back_inserter(made.options), described);
  return made;
}

std::vector<OptionGroup> options_of(Call call) {
  using namespace option;
  if (call == Call::context)
    return {group("General", {threads, memory, scratch_dir, instruction_set, quiet})};
  std::vector<OptionGroup> groups;
  for (const auto list : {data_options, training_options, question_options})
    std::ranges::move(list(call), std::back_inserter(groups));
  return groups;
}

PerSide<std::optional<Input>> features_of(OptionReader& reader, const std::optional<Input>& users,
                                          const std::optional<Input>& items) {
  PerSide<std::optional<Input>> tables{users, items};
  for (const Side side : both_sides) {
    const auto path = reader.find(features_option(side));
    if (path && tables[side]) refuse("{} is given twice", features_option(side));
    if (path) tables[side] = Files(*path);
  }
  return tables;
}

void check_options(const Communicator& comm, Call call, const Options& options) {
  Settings unknown = options.given();
  std::uint64_t hash = 0;
  for (const auto& [name, text] : unknown) {
    // Ranks may have different numbers of cores, and disks of their own.
    if (name != option::threads.name && name != option::scratch_dir.name)
      hash += hash_bytes(text, hash_bytes(name));
  }
  if (!comm.all_have(hash)) refuse("the ranks were given different options");
  if (unknown.empty()) return;
  for (const OptionGroup& known : options_of(call)) {
    for (const OptionDescription& option : known.options) unknown.erase(option.name);
  }
  if (!unknown.empty())
    refuse("{} is not an option of this call", spell_option(unknown.begin()->first));
}

}  // namespace rankfold
