#include "ingest/sources/frame/arrow.hpp"

#include <boost/multiprecision/cpp_int.hpp>
#include <cstring>
#include <numeric>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold::ingest {
namespace {

/// For each cell to make, its position in an array; negative for a null.
using Positions = std::span<std::int64_t>;

constexpr std::string_view integer_formats = "cCsSiIlL";

bool bit_at(const void* bits, std::int64_t at) {
  return ((static_cast<const std::uint8_t*>(bits)[at / 8] >> (at % 8)) & 1) != 0;
}

bool has_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

/// From an array's lines to places in its buffers.
void enter(const ArrowArray& array, Positions positions) {
  const void* valid = has_nulls(array) ? array.buffers[0] : nullptr;
  for (std::int64_t& at : positions) {
    if (at >= 0) at += array.offset;
    if (at >= 0 && valid != nullptr && !bit_at(valid, at)) at = -1;
  }
}

Positions positions_of(Range lines, Arena& arena) {
  const Positions positions = arena.make<std::int64_t>(lines.size());
  std::iota(positions.begin(), positions.end(), lines.begin);
  return positions;
}

/// Calls visit() with a zero of the type that one of integer_formats names.
auto with_integer(char format, auto visit) {
  using Integer = std::variant<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                               std::uint32_t, std::int64_t, std::uint64_t>;
  constexpr std::array<Integer, 8> zeros{std::int8_t{},   std::uint8_t{}, std::int16_t{},
                                         std::uint16_t{}, std::int32_t{}, std::uint32_t{},
                                         std::int64_t{},  std::uint64_t{}};
  return std::visit(visit, zeros.at(integer_formats.find(format)));
}

float half_to_float(std::uint16_t bits) {
  const int exponent = (bits >> 10U) & 31;
  const auto fraction = static_cast<float>(bits & 1023U);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15U == 0 ? size : -size;
}

/// Without zeros after the point, so that 7.000 is the id 7.
std::string spell_decimal(std::span<const std::uint8_t> bytes, int scale) {
  const bool is_negative = bytes.back() >= 0x80;
  std::uint64_t low = 0;
  std::memcpy(&low, bytes.data(), std::min(bytes.size(), sizeof low));
  std::string digits = fmt::format_int(low).str();
  if (is_negative ||
      std::ranges::any_of(bytes.subspan(std::min(bytes.size(), sizeof low)), std::identity())) {
    boost::multiprecision::cpp_int whole;
    import_bits(whole, bytes.rbegin(), bytes.rend());
    if (is_negative) whole = (boost::multiprecision::cpp_int(1) << (8 * bytes.size())) - whole;
    digits = whole.str();
  }
  if (scale < 0 && digits != "0") digits.append(-scale, '0');
  if (scale > 0) {
    digits.insert(0, std::max<std::ptrdiff_t>(scale + 1 - std::ssize(digits), 0), '0');
    digits.insert(digits.size() - scale, ".");
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
  }
  return is_negative ? '-' + digits : digits;
}

/// Makes a column of an array's cells at some positions, which it uses up.
class Gatherer {
 public:
  Gatherer(const ArrowSchema& schema, const ArrowArray& array, Positions positions, Arena& arena)
      : schema_(schema), format_(schema.format), array_(array), at_(positions), arena_(arena) {
    enter(array, positions);
  }

  FrameColumn column() {
    FrameColumn made = schema_.dictionary != nullptr ? coded() : plain();
    made.type = arrow_type(schema_);
    return made;
  }

 private:
  template <class T>
  [[nodiscard]] const T* buffer(std::int64_t index) const {
    return static_cast<const T*>(array_.buffers[index]);
  }

  template <class Cell>
  FrameColumn gather(auto cell_at) {
    const std::span<Cell> cells = arena_.make<Cell>(at_.size());
    const std::span<bool> is_missing = arena_.make<bool>(at_.size());
    for (std::size_t i = 0; i < at_.size(); ++i) {
      is_missing[i] = at_[i] < 0;
      cells[i] = is_missing[i] ? Cell() : static_cast<Cell>(cell_at(at_[i]));
    }
    return {.values = std::span<const Cell>(cells), .is_missing = is_missing};
  }

  template <class Cell, class Stored = Cell>
  FrameColumn numbers() {
    return gather<Cell>([&](auto at) { return +buffer<Stored>(1)[at]; });
  }

  template <class Offset>
  FrameColumn texts() {
    return gather<std::string_view>([&](auto at) {
      const Offset* ends = buffer<Offset>(1) + at;
      return std::string_view(buffer<char>(2) + ends[0], ends[1] - ends[0]);
    });
  }

  FrameColumn plain() {
    const std::string_view type = arrow_type(schema_);
    if (type == other_type) return gather<double>([](auto) { return NAN; });
    if (type == list_type) return lists();
    switch (format_[0]) {
      case 'g':
        return numbers<double>();
      case 'f':
        return numbers<float>();
      case 'e':
        return gather<float>([&](auto at) { return half_to_float(buffer<std::uint16_t>(1)[at]); });
      case 'b':
        return gather<std::int32_t>([&](auto at) { return bit_at(array_.buffers[1], at); });
      case 'L':
        return numbers<std::uint64_t>();
      case 'u':
      case 'z':
        return texts<std::int32_t>();
      case 'U':
      case 'Z':
        return texts<std::int64_t>();
      case 'v':
        return gather<std::string_view>([&](auto at) { return view_at(at); });
      case 'w':
        return gather<std::string_view>([&](auto at) { return bytes_at(at); });
      case 'd':
        return decimals();
      case 't':
        return times();
      default:
        return with_integer(format_[0],
                            [&](auto zero) { return numbers<std::int64_t, decltype(zero)>(); });
    }
  }

  /// A view is a length and then up to 12 bytes, or else a prefix, a buffer and an offset.
  [[nodiscard]] std::string_view view_at(std::int64_t at) const {
    const auto* view = buffer<std::int32_t>(1) + 4 * at;
    const auto size = static_cast<std::size_t>(view[0]);
    return {
        size <= 12 ? reinterpret_cast<const char*>(view + 1) : buffer<char>(2 + view[2]) + view[3],
        size};
  }

  /// Sixteen bytes are a UUID.
  std::string_view bytes_at(std::int64_t at) {
    const std::size_t size = std::atoi(schema_.format + 2);
    if (size != 16) return {buffer<char>(1) + at * size, size};
    const auto hex = [&](std::size_t first, std::size_t count) {
      return fmt::join(std::span(buffer<std::uint8_t>(1) + at * size + first, count), "");
    };
    return arena_.keep(fmt::format("{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", hex(0, 4), hex(4, 2),
                                   hex(6, 2), hex(8, 2), hex(10, 6)));
  }

  /// The format is "d:precision,scale", and then the bits unless they are 128.
  FrameColumn decimals() {
    const std::vector<std::string> parts = split(format_, ',');
    const int scale = std::stoi(parts.at(1));
    const std::size_t size = parts.size() > 2 ? std::stoi(parts[2]) / 8 : 16;
    return gather<std::string_view>([&](auto at) {
      return arena_.keep(spell_decimal({buffer<std::uint8_t>(1) + at * size, size}, scale));
    });
  }

  FrameColumn times() {
    const char unit = format_[2];
    const std::int64_t ticks = unit == 's'   ? 1
                               : unit == 'm' ? 1'000
                               : unit == 'u' ? 1'000'000
                                             : 1'000'000'000;
    FrameColumn column = gather<double>([&](auto at) {
      if (unit == 'D') return 86400.0 * buffer<std::int32_t>(1)[at];
      // A double cannot hold today's nanoseconds, and whole seconds have to stay whole.
      const auto [seconds, rest] = std::div(buffer<std::int64_t>(1)[at], ticks);
      return static_cast<double>(seconds) + static_cast<double>(rest) / static_cast<double>(ticks);
    });
    column.are_dates = format_[1] != 'D';
    return column;
  }

  /// A dictionary that is longer than the column is not worth going through.
  FrameColumn coded() {
    const ArrowArray& dictionary = *array_.dictionary;
    with_integer(format_[0], [&](auto zero) {
      for (std::int64_t& at : at_) {
        if (at < 0) continue;
        at = static_cast<std::int64_t>(+buffer<decltype(zero)>(1)[at]);
        if (at < 0 || at >= dictionary.length) refuse("an Arrow dictionary is damaged");
      }
    });
    if (std::cmp_greater(dictionary.length, at_.size()) || arrow_type(schema_) == list_type ||
        schema_.dictionary->dictionary != nullptr) {
      return Gatherer(*schema_.dictionary, dictionary, at_, arena_).column();
    }
    FrameColumn column = arrow_cells(*schema_.dictionary, dictionary, whole_array,
                                     {0, static_cast<Count>(dictionary.length)}, arena_);
    const std::span<std::int32_t> codes = arena_.make<std::int32_t>(at_.size());
    std::ranges::copy(at_, codes.data());
    column.codes = codes;
    return column;
  }

  /// The elements of a list; none for a null.
  [[nodiscard]] Range list_at(std::int64_t at) const {
    const auto end = [&](std::int64_t list) -> Count {
      if (format_[1] == 'w') return list * std::atoi(schema_.format + 3);
      return format_[1] == 'l' ? buffer<std::int32_t>(1)[list] : buffer<std::int64_t>(1)[list];
    };
    return at < 0 ? Range() : Range{end(at), end(at + 1)};
  }

  FrameColumn lists() {
    const ArrowSchema& type = *schema_.children[0];
    if (!arrow_type(type).starts_with("float")) {
      return gather<std::string_view>([&](auto at) {
        const FrameColumn tags =
            arrow_cells(type, *array_.children[0], whole_array, list_at(at), arena_);
        std::string text;
        for (Count i = 0; i < list_at(at).size(); ++i) text += text_at(tags, i) + '|';
        return arena_.keep(text);
      });
    }
    std::size_t width = 0;
    for (const std::int64_t at : at_) width = std::max<std::size_t>(width, list_at(at).size());
    const Positions elements = arena_.make<std::int64_t>(at_.size() * width);
    for (std::size_t i = 0; i < at_.size(); ++i) {
      const Range list = list_at(at_[i]);
      if (!list.empty() && list.size() != width)
        refuse("the lists of numbers in a column differ in length");
      for (std::size_t j = 0; j < width; ++j)
        elements[i * width + j] = list.empty() ? -1 : static_cast<std::int64_t>(list.begin + j);
    }
    FrameColumn column = Gatherer(type, *array_.children[0], elements, arena_).column();
    column.width = width;
    return column;
  }

  const ArrowSchema& schema_;
  std::string_view format_;
  const ArrowArray& array_;
  Positions at_;
  Arena& arena_;
};

}  // namespace

std::string_view arrow_type(const ArrowSchema& schema) {
  if (schema.dictionary != nullptr) return arrow_type(*schema.dictionary);
  const std::string_view format = schema.format;
  if (format.starts_with("+l") || format.starts_with("+L") || format.starts_with("+w"))
    return schema.children[0]->format[0] == '+' ? other_type : list_type;
  if (format.starts_with('d')) return split(format, ',').at(1) == "0" ? "int64" : "decimal";
  if (format == "w:16") return "uuid";
  constexpr std::pair<std::string_view, std::string_view> names[]{
      {"c", "int8"},     {"C", "uint8"},   {"s", "int16"},  {"S", "uint16"}, {"i", "int32"},
      {"I", "uint32"},   {"l", "int64"},   {"L", "uint64"}, {"b", "int"},    {"e", "float16"},
      {"f", "float32"},  {"g", "float64"}, {"u", "str"},    {"U", "str"},    {"vu", "str"},
      {"z", "bytes"},    {"Z", "bytes"},   {"vz", "bytes"}, {"w", "bytes"},  {"ts", "float64"},
      {"td", "float64"}, {"tD", "float64"}};
  for (const auto& [start, name] : names) {
    if (format.starts_with(start)) return name;
  }
  return other_type;
}

FrameColumn arrow_cells(const ArrowSchema& schema, const ArrowArray& array, int field, Range lines,
                        Arena& arena) {
  if (field != whole_array) {
    const ArrowSchema& type = *schema.children[field];
    if (!has_nulls(array)) {
      const Range own{lines.begin + array.offset, lines.end + array.offset};
      return arrow_cells(type, *array.children[field], whole_array, own, arena);
    }
    // A null struct hides the values of its fields.
    const Positions positions = positions_of(lines, arena);
    enter(array, positions);
    return Gatherer(type, *array.children[field], positions, arena).column();
  }
  const auto in_place = [&]<class T>(T) -> FrameColumn {
    const T* first = static_cast<const T*>(array.buffers[1]) + array.offset + lines.begin;
    return {.values = std::span(first, lines.size())};
  };
  if (const char format = schema.format[0]; !has_nulls(array) && schema.dictionary == nullptr) {
    if (format == 'l') return in_place(std::int64_t{});
    if (format == 'i') return in_place(std::int32_t{});
    if (format == 'g') return in_place(double{});
    if (format == 'f') return in_place(float{});
  }
  return Gatherer(schema, array, positions_of(lines, arena), arena).column();
}

}  // namespace rankfold::ingest
