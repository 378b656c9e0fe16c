#include "request.hpp"

#include "arrow_column.hpp"

namespace rankfold::python {
namespace {

thread_local Request* running = nullptr;

class PythonFrame final : public FrameReader {
 public:
  PythonFrame(Request& request, py::object reader)
      : request_(request), reader_(std::move(reader)) {}

  Head head() override {
    Head head;
    request_.call_back([&] {
      const py::tuple given = reader_.attr("head")();
      head = {given[0].cast<std::size_t>(), given[1].cast<std::size_t>()};
      for (const py::handle name : given[2]) head.names.push_back(name.cast<std::string>());
    });
    return head;
  }

  bool has_numbers(std::size_t index) override {
    bool has = false;
    request_.call_back([&] { has = reader_.attr("has_numbers")(index).cast<bool>(); });
    return has;
  }

  FrameColumn column(std::size_t index, Use use) override {
    FrameColumn column;
    request_.call_back([&] {
      constexpr std::array uses{"users", "items", "values", "times", "features", "sample"};
      const py::object given = reader_.attr("column")(index, uses[static_cast<std::size_t>(use)]);
      take_values(given.attr("values"), column);
      column.codes = span_of<std::int32_t>(given.attr("codes"));
      column.is_missing = span_of<bool>(given.attr("missing"));
      column.are_dates = given.attr("are_dates").cast<bool>();
      column.width = given.attr("width").cast<std::size_t>();
      column.type = given.attr("type").cast<std::string>();
      if (column.zone.empty()) column.zone = given.attr("zone").cast<std::string>();
    });
    return column;
  }

 private:
  /// Of a contiguous array, which the reader keeps.
  template <class T>
  static std::span<const T> span_of(const py::object& array) {
    if (array.is_none()) return {};
    const py::buffer_info info = py::buffer(array).request();
    if (info.ndim != 1 || info.itemsize != sizeof(T) ||
        (info.size > 1 && info.strides[0] != sizeof(T)))
      throw py::type_error("expected a contiguous array of another type");
    return {static_cast<const T*>(info.ptr), static_cast<std::size_t>(info.size)};
  }

  static void take_values(const py::object& values, FrameColumn& column) {
    if (py::isinstance<ArrowColumn>(values)) {
      column = values.cast<const ArrowColumn&>().cells();
      return;
    }
    if (py::isinstance<Texts>(values)) {
      column.values = std::span<const std::string_view>(values.cast<const Texts&>().views);
      return;
    }
    const char kind = values.attr("dtype").attr("kind").cast<char>();
    const bool is_narrow = values.attr("itemsize").cast<int>() == 4;
    if (kind == 'u') {
      column.values = span_of<std::uint64_t>(values);
    } else if (kind == 'i' && is_narrow) {
      column.values = span_of<std::int32_t>(values);
    } else if (kind == 'i') {
      column.values = span_of<std::int64_t>(values);
    } else if (is_narrow) {
      column.values = span_of<float>(values);
    } else {
      column.values = span_of<double>(values);
    }
  }

  Request& request_;
  py::object reader_;
};

/// Such as `cg_steps`, `lambda_=0.1` or `model="implicit"`.
std::string spell_keyword(std::string_view name, std::string_view value) {
  std::string text(name == "RATINGS" ? "ratings" : name == "lambda" ? "lambda_" : name);
  std::ranges::replace(text, '-', '_');
  if (value == "true") return '`' + text + "=True`";
  if (!value.empty()) {
    const bool is_bare =
        value.starts_with('"') || value.find_first_not_of("0123456789.+-e") == value.npos;
    const char* quote = is_bare ? "" : "\"";
    text.append("=").append(quote).append(value).append(quote);
  }
  return '`' + text + '`';
}

}  // namespace

class Request::Relay final : public Listener {
 public:
  void note(std::string_view heading, std::string_view text) override {
    if (running->is_quiet_) return;
    tell([&](const py::object& to) { to.attr("note")(decoded(heading), decoded(text)); });
  }

  void warning(std::string_view text) override {
    tell([&](const py::object& to) { to.attr("warning")(decoded(text)); });
  }

  void progress(double fraction, std::string_view text) override {
    tell([&](const py::object& to) { to.attr("progress")(fraction, decoded(text)); });
  }

  void reading(double fraction, std::string_view text) override {
    if (running->is_quiet_) return;
    tell([&](const py::object& to) { to.attr("reading")(fraction, decoded(text)); });
  }

  bool is_interrupted() override { return !stop_reason().empty(); }

  /// A short call never waits for the GIL.
  std::string stop_reason() override {
    constexpr std::chrono::milliseconds interval(100);
    const auto now = std::chrono::steady_clock::now();
    if (!running->raised_ && now - running->last_look_ >= interval) {
      running->last_look_ = now;
      const py::gil_scoped_acquire locked;
      if (PyErr_CheckSignals() != 0)
        running->raised_ = std::make_exception_ptr(py::error_already_set());
    }
    return running->raised_ ? "interrupted" : "";
  }

 private:
  /// Ctrl-C may strike here too. Any exception waits for stop_reason(), so that training leaves a
  /// checkpoint.
  static void tell(const std::function<void(const py::object&)>& say) {
    const py::gil_scoped_acquire locked;
    try {
      if (!running->raised_) say(running->listener_);
    } catch (const py::error_already_set&) {
      running->raised_ = std::current_exception();
    }
  }
};

Request::Request(const py::dict& options, const py::dict& inputs, py::object listener,
                 const py::tuple& unwanted)
    : options_(options_from(options)),
      listener_(std::move(listener)),
      is_quiet_(listener_.attr("is_quiet").cast<bool>()) {
  for (const py::handle name : unwanted) tables.unwanted.push_back(name.cast<std::string>());
  for (const auto [name, input] : inputs) {
    const py::object source = input[py::int_(0)];
    const Options format = options_from(input[py::int_(1)]);
    if (py::isinstance<py::list>(source)) {
      std::vector<std::filesystem::path> paths;
      for (const py::handle path : source) paths.emplace_back(path.cast<std::string>());
      inputs_.emplace(name.cast<std::string>(), Files(paths, format));
    } else {
      readers_.push_back(std::make_unique<PythonFrame>(*this, source));
      inputs_.emplace(name.cast<std::string>(), Frame(*readers_.back(), format));
    }
  }
}

void Request::run_unlocked(const std::function<void()>& work) {
  // A signal handler or a warning's filter may make a call of its own.
  Request* outer = std::exchange(running, this);
  last_look_ = std::chrono::steady_clock::now();
  try {
    const py::gil_scoped_release unlocked;
    work();
  } catch (const std::exception&) {
    if (!raised_) raised_ = std::current_exception();
  }
  running = outer;
  if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
}

void Request::call_back(const std::function<void()>& work) {
  const py::gil_scoped_acquire locked;
  try {
    work();
  } catch (const py::error_already_set& error) {
    if (!raised_) raised_ = std::current_exception();
    throw Error(ExitCode::bad_input, py::repr(error.value()).cast<std::string>());
  }
}

ContextOptions Request::context_options() const {
  auto settings = options<ContextOptions>();
  settings.listener = std::make_shared<Relay>();
  settings.speller = spell_keyword;
  return settings;
}

Options options_from(const py::handle& texts) {
  Options options;
  for (const auto [name, text] : texts.cast<py::dict>())
    options.set({name.cast<std::string>(), text.cast<std::string>()});
  return options;
}

}  // namespace rankfold::python
