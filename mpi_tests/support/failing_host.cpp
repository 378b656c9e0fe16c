// A program that embeds the library, uses HDF5 itself, and carries on after a failed call.
// Usage: failing_host MODEL.h5 [hdf5-first]

#include <hdf5.h>

#include <iostream>
#include <rankfold/rankfold.hpp>
#include <vector>

int main(int argc, char** argv) {
  // Started before MPI, HDF5 closes its files at exit; otherwise it does so in MPI_Finalize.
  if (argc > 2) H5open();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const std::vector<std::string> users{"a", "a", "b"};
  const std::vector<std::string> items{"x", "y", "x"};
  const std::vector<float> values{1, 2, 3};
  try {
    using namespace rankfold;
    const Context context(MPI_COMM_WORLD, {option::quiet()});
    train(context,
          Dataset::open(context, Frame{{"user", users}, {"item", items}, {"rating", values}}),
          {option::factors(2), option::output(argv[1])});
    std::cout << "trained\n";
  } catch (const std::runtime_error& error) {
    std::cout << std::string("caught ") + error.what() + "\n";
  }
  MPI_Finalize();
}
