// rankfold._core: the calls of the library, for the package around it, and the command of a wheel.

#include <omp.h>
#include <pthread.h>

#include "api/own_context.hpp"
#include "arrow_column.hpp"
#include "cli/program.hpp"
#include "comm/session.hpp"
#include "request.hpp"

namespace rankfold::python {
namespace {

/// For each call, the name, value and help of its options.
py::dict all_options() {
  const std::initializer_list<std::pair<const char*, Call>> calls{
      {"context", Call::context},   {"files", Call::files},         {"dataset", Call::dataset},
      {"generate", Call::generate}, {"split", Call::split},         {"save", Call::save},
      {"train", Call::train},       {"tune", Call::tune},           {"dry_run", Call::dry_run},
      {"predict", Call::predict},   {"recommend", Call::recommend}, {"similar", Call::similar},
      {"evaluate", Call::evaluate}, {"fold_in", Call::fold_in},     {"factors", Call::factors},
      {"compare", Call::compare},   {"selection", Call::selection}, {"audience", Call::audience}};
  py::dict all;
  for (const auto& [name, call] : calls) {
    py::list list;
    for (const OptionGroup& group : options_of(call)) {
      for (const OptionDescription& option : group.options)
        list.append(py::make_tuple(option.name, option.value, option.help));
    }
    all[name] = list;
  }
  return all;
}

/// `comm` is None, or a communicator's handle as Fortran has it.
Context make_context(Request& request, const py::object& comm) {
  if (comm.is_none()) return request.run([&] { return Context(request.context_options()); });
  const int handle = comm.cast<int>();
  return request.run(
      [&] { return context_on(duplicate_fortran(handle), request.context_options()); });
}

Dataset ratings_of(const Request& request, const Context& context, const Options& options = {}) {
  return Dataset::open(context, request.main_input(), options);
}

template <class WithFeatures>
WithFeatures with_features(const Request& request) {
  auto options = request.options<WithFeatures>();
  options.user_features = request.input("user_features");
  options.item_features = request.input("item_features");
  return options;
}

template <class WithFilters>
WithFilters with_filters(const Request& request) {
  auto options = request.options<WithFilters>();
  options.among = request.input("among");
  options.exclude = request.input("exclude");
  return options;
}

std::optional<Dataset> any_ratings(const Request& request, const Context& context) {
  if (!request.input("main")) return std::nullopt;
  return ratings_of(request, context);
}

TrainOptions training(const Request& request, const Context& context, const Model* init) {
  auto options = with_features<TrainOptions>(request);
  if (const auto validation = request.input("validation"))
    options.validation = Dataset::open(context, *validation);
  if (init != nullptr) options.init = *init;
  return options;
}

void define_training(py::module_& module) {
  module.def("train", [](Request& request, const Context& context, const Model* init) {
    return request.run([&] {
      return train(context, ratings_of(request, context), training(request, context, init));
    });
  });
  module.def("tune", [](Request& request, const Context& context, const Model* init) {
    Report trials;
    Model model = request.run([&] {
      return tune(context, ratings_of(request, context), training(request, context, init),
                  [&](const Report& made) { trials = made; });
    });
    return py::make_tuple(std::move(model), to_python(trials));
  });
  module.def("dry_run", [](Request& request, const Context& context, const Model* init) {
    return to_python(request.run([&] {
      return dry_run(context, any_ratings(request, context), training(request, context, init));
    }));
  });
  module.def("compare", [](Request& request, const Context& context, const Model* init) {
    return to_python(request.run([&] {
      return compare(context, ratings_of(request, context), training(request, context, init));
    }));
  });
  module.def("split", [](Request& request, const Context& context, const py::dict& reading) {
    const Options options = options_from(reading);
    request.run(
        [&] { ratings_of(request, context, options).split(request.tables, request.options()); });
  });
  module.def("generate", [](Request& request, const Context& context) {
    request.run([&] { Dataset::generate(context, request.options(), request.tables); });
  });
}

void define_model(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def_static("open",
                  [](Request& request, const Context& context, const std::string& path) {
                    return request.run([&] { return Model::open(context, path); });
                  })
      .def("save",
           [](const Model& model, Request& request, const std::string& path) {
             request.run([&] { model.save(path, request.options()); });
           })
      .def("describe",
           [](const Model& model, Request& request) {
             return to_python(
                 request.run([&] { return Report(Report::List{model.info(), model.id_types()}); }));
           })
      .def("predict",
           [](const Model& model, Request& request) {
             request.run(
                 [&] { model.predict(request.main_input(), request.tables, request.options()); });
           })
      .def("recommend",
           [](const Model& model, Request& request) {
             auto options = request.options<RecommendOptions>();
             options.items = request.input("items");
             options.candidates = request.input("candidates");
             options.exclude = request.input("exclude");
             options.history = request.input("history");
             options.user_features = request.input("user_features");
             options.groups = request.input("groups");
             request.run([&] { model.recommend(request.input("users"), request.tables, options); });
           })
      .def("similar",
           [](const Model& model, Request& request) {
             auto options = with_filters<SimilarOptions>(request);
             options.users = request.input("users");
             request.run([&] { model.similar(request.input("items"), request.tables, options); });
           })
      .def("audience",
           [](const Model& model, Request& request) {
             const auto options = with_filters<FilterOptions>(request);
             request.run([&] { model.audience(request.input("items"), request.tables, options); });
           })
      .def("evaluate",
           [](const Model& model, Request& request, const Context& context, bool per_user) {
             auto options = request.options<EvaluateOptions>();
             options.candidates = request.input("candidates");
             options.history = request.input("history");
             options.by = request.input("by");
             if (per_user) options.per_user = &request.tables;
             return to_python(request.run(
                 [&] { return model.evaluate(ratings_of(request, context), options); }));
           })
      .def("check",
           [](const Model& model, Request& request, const Context& context) {
             return to_python(
                 request.run([&] { return model.check(ratings_of(request, context)); }));
           })
      .def("fold_in",
           [](const Model& model, Request& request, const Context& context) {
             return request.run([&] {
               return model.fold_in(any_ratings(request, context),
                                    with_features<FoldInOptions>(request));
             });
           })
      .def("factors", [](const Model& model, Request& request) {
        request.run([&] { model.factors(request.tables, request.options()); });
      });
}

void raise_in_python(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    const py::object type = py::module_::import("rankfold._errors")
                                .attr("BY_CODE")[py::int_(static_cast<int>(error.code()))];
    PyErr_SetObject(type.ptr(), decoded(error.what()).ptr());
  }
}

void define_module(py::module_& module) {
  // GNU OpenMP would wait for its threads in a forked child, which has none of them.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  py::register_local_exception_translator(raise_in_python);
  module.attr("version") = RANKFOLD_VERSION;
  module.attr("options") = all_options();
  module.def("run_program", [](const py::list& given) {
    std::vector<std::string> words;
    for (const py::handle word : given) words.push_back(word.cast<std::string>());
    const py::gil_scoped_release unlocked;
    return cli::run_program(words);
  });
  define_texts(module);
  define_arrow(module);
  py::class_<Request>(module, "Request")
      .def(py::init<const py::dict&, const py::dict&, py::object, const py::tuple&>())
      .def("tables", [](Request& request) { return request.tables.take(); });
  py::class_<Context>(module, "Context")
      .def(py::init(&make_context))
      .def("ranks", &Context::ranks)
      .def("any", &Context::any, py::call_guard<py::gil_scoped_release>());
  define_model(module);
  define_training(module);
}

}  // namespace
}  // namespace rankfold::python

PYBIND11_MODULE(_core, module) { rankfold::python::define_module(module); }
