#include "tasks/job.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/resources.hpp"

namespace rankfold {
namespace {

bool all_have_instruction_set(const Communicator& comm, const std::string& name) {
  return !comm.any(std::ranges::count(kernels::instruction_sets(), name) == 0);
}

/// Different instruction sets round differently, so all ranks have to use the same one.
std::string best_shared_instruction_set(const Communicator& comm) {
  const std::vector<std::string>& mine = kernels::instruction_sets();
  for (std::size_t i = 0;; ++i) {
    std::string name = comm.from_root([&] {
      if (i == mine.size()) fail("the ranks' processors share no instruction set");
      return mine[i];
    });
    if (all_have_instruction_set(comm, name)) return name;
  }
}

}  // namespace

Job::Job(const Communicator& ranks, Settings& settings)
    : comm(ranks),
      console(ranks, take_flag(settings, "quiet")),
      memory(memory_per_rank(ranks)),
      given_budget(take_size(settings, "memory")),
      has_given_instruction_set(settings.contains("instruction-set")) {
  const Count usable = usable_threads(comm);
  set_thread_count(static_cast<int>(take_count(settings, "threads", 1, 1024).value_or(usable)));
  const std::string name =
      take(settings, "instruction-set").value_or(best_shared_instruction_set(comm));
  comm.agree([&] { kernels::use_instruction_set(name); });
}

void Job::prefer_instruction_set(const std::string& name) const {
  if (!has_given_instruction_set && all_have_instruction_set(comm, name))
    kernels::use_instruction_set(name);
}

std::optional<std::string> take(Settings& settings, const std::string& name) {
  auto entry = settings.extract(name);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

bool take_flag(Settings& settings, const std::string& name) {
  return SettingsReader(Settings{{name, take(settings, name).value_or("false")}}).flag(name);
}

std::optional<Count> take_count(Settings& settings, const std::string& name, Count least,
                                Count most) {
  const auto text = take(settings, name);
  if (!text) return std::nullopt;
  return SettingsReader(Settings{{name, *text}}).count(name, 0, least, most);
}

std::optional<Count> take_size(Settings& settings, const std::string& name) {
  const auto text = take(settings, name);
  if (!text) return std::nullopt;
  const auto bytes = parse_size(*text);
  if (bytes.value_or(0) == 0)
    refuse("--{} must be a size such as 512M or 4G, not \"{}\"", name, *text);
  return bytes;
}

}  // namespace rankfold
