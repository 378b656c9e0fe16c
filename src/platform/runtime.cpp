#include "platform/runtime.hpp"

#include "core/error.hpp"
#include "kernels/instruction_set.hpp"

namespace rankfold {
namespace {

bool all_have_instruction_set(const Communicator& comm, const std::string& name) {
  return !comm.any(std::ranges::count(kernels::instruction_sets(), name) == 0);
}

}  // namespace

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

Runtime Runtime::made_from(const std::vector<Path>& files) const {
  Runtime runtime = *this;
  for (const Path& file : files) {
    if (!file.empty()) runtime.origins.push_back(std::filesystem::absolute(file));
  }
  return runtime;
}

Destination Runtime::destination(const Path& path, bool overwrite, std::vector<Path> inputs) const {
  Readers readers;
  if (comm.is_root() && !path.empty()) readers = Readers::of_all(made_from(inputs).origins, path);
  inputs.insert(inputs.end(), protected_files.begin(), protected_files.end());
  return {.path = path, .overwrite = overwrite, .inputs = std::move(inputs), .readers = readers};
}

void Runtime::prefer_instruction_set(const std::string& name) const {
  if (!has_given_instruction_set && all_have_instruction_set(comm, name))
    kernels::use_instruction_set(name);
}

}  // namespace rankfold
