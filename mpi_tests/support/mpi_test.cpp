#include "support/mpi_test.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "comm/native.hpp"
#include "comm/session.hpp"

namespace rankfold::test {
namespace {

const Communicator* all_ranks = nullptr;

void wait_for_all() {
  world().agree([] {});
}

/// Calls `work` with a duplicate of `comm`, guarded.
void with_communicator(MPI_Comm comm, const std::function<void(const Communicator&)>& work) {
  const Communicator own = duplicate(comm);
  own.guarded([&] { work(own); });
}

}  // namespace

const Communicator& world() { return *all_ranks; }

void alone(const std::function<void(const Communicator&)>& work) {
  with_communicator(MPI_COMM_SELF, work);
}

void with_each_cap(const std::function<void(const Communicator&)>& work) {
  work(world());
  setenv("RANKFOLD_MESSAGE_CAP", "5", 1);
  with_communicator(native_handle(world()), [&](const Communicator& comm) {
    ASSERT_EQ(comm.message_cap(), 5);
    work(comm);
  });
  unsetenv("RANKFOLD_MESSAGE_CAP");
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string read_file(const Path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Scratch::Scratch()
    : folder_(world().from_root([] {
        std::string name = std::filesystem::temp_directory_path() / "rankfold-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) fail("cannot create {}", name);
        return name;
      })) {}

Scratch::~Scratch() {
  wait_for_all();
  std::error_code ignored;
  if (world().is_root()) std::filesystem::remove_all(folder_, ignored);
}

Path Scratch::write(const Path& name, std::string_view bytes) const {
  Path path = folder_ / name;
  wait_for_all();
  world().on_root([&] {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
  });
  return path;
}

}  // namespace rankfold::test

int main(int argc, char** argv) {
  using namespace rankfold;
  testing::InitGoogleMock(&argc, argv);
  return run_mpi_program([](const Communicator& world) {
    test::all_ranks = &world;
    return world.any(RUN_ALL_TESTS() != 0) ? ExitCode::failure : ExitCode::done;
  });
}
