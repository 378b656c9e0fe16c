#pragma once

#include <string_view>

namespace rankfold {

/// From now on, USR1, TERM, INT and HUP are noted instead of ending the process. An INT that comes
/// over a second after the first does end it, and under nohup HUP stays ignored. It is for a
/// program that owns its process.
void catch_stop_signals();

/// The last of those to have come, such as "USR1"; empty if none has.
std::string_view caught_signal();

}  // namespace rankfold
