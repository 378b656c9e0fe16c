#pragma once

// Which call takes which options. Each list is empty for a call of another kind.

#include "rankfold/options.hpp"

namespace rankfold {

std::vector<OptionGroup> data_options(Call call);
std::vector<OptionGroup> training_options(Call call);
std::vector<OptionGroup> question_options(Call call);

/// With its defaults in its help.
OptionDescription described(const OptionInfo& option);

OptionGroup group(std::string title, std::initializer_list<OptionInfo> options);

/// The option with what one call has to say about it, in place of its help and default.
OptionInfo meaning(OptionInfo option, std::string_view value, std::string_view help);

}  // namespace rankfold
