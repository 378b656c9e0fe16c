#include "store/layout.hpp"

#include <hdf5.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "core/process_lock.hpp"
#include "platform/file_stamp.hpp"

namespace rankfold {
namespace {

constexpr const char* kind_attribute = "rankfold";
constexpr const char* version_attribute = "format_version";
constexpr const char* block_attribute = "checksum_block_bytes";
constexpr const char* checksum_attribute = "checksum";

/// More than HDF5's own structures take for one array or attribute.
constexpr Count overhead = 2048;

/// An identifier that lives within a Visit.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// The reason why the HDF5 call just made failed, if that was the system and not the file's bytes.
std::optional<std::string> system_fault() {
  std::optional<std::string> fault;
  const auto examine = [](unsigned, const H5E_error2_t* entry, void* found) -> herr_t {
    auto& reason = *static_cast<std::optional<std::string>*>(found);
    // HDF5's error codes are the same for a failed system call and for a wild address.
    constexpr const char* mark = "errno = ";
    const char* text = entry->desc != nullptr ? entry->desc : "";
    if (const char* number = std::strstr(text, mark)) {
      reason =
          std::strerror(static_cast<int>(std::strtol(number + std::strlen(mark), nullptr, 10)));
    } else if (std::strstr(text, "fread failed") != nullptr) {
      reason = std::strerror(EIO);
    } else if (!reason && (entry->min_num == H5E_NOSPACE || entry->min_num == H5E_CANTALLOC)) {
      reason = "out of memory";
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, examine, &fault);
  return fault;
}

/// Some calls to HDF5 about one file. It is not thread-safe, so they are made under a lock.
class Visit {
 public:
  enum class Purpose { read, write };

  Visit(const File& file, Purpose purpose) : file_(file), purpose_(purpose) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }

  [[noreturn]] void damaged(std::string_view detail) const {
    throw Damaged(fmt::format("{} is damaged: {}", file_.name(), detail));
  }

  /// Throws if the call that returned `status` has failed.
  template <class Status>
  Status operator()(Status status, std::string_view detail = "its structure cannot be read") const {
    if (status >= 0) return status;
    const auto fault = system_fault();
    if (purpose_ == Purpose::write)
      fail("{}: cannot write: {}", file_.name(), fault.value_or("HDF5 failed; is /proc mounted?"));
    if (fault) fail("{}: cannot read: {}", file_.name(), *fault);
    damaged(detail);
  }

 private:
  ProcessLock<Visit> lock_;
  const File& file_;
  Purpose purpose_;
};

/// Only HDF5's stdio driver takes the alias of a file that has no name.
hid_t access_by(herr_t (*set_driver)(hid_t)) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  set_driver(access);
  H5Pset_file_locking(access, false, true);
  return access;
}

hid_t type_of(Element element) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT,
                         H5T_NATIVE_DOUBLE};
  return types.at(static_cast<std::size_t>(element));
}

hid_t space_of(Count rows, Count columns) {
  const std::array<hsize_t, 2> size{rows, columns};
  return H5Screate_simple(columns == 0 ? 1 : 2, size.data(), nullptr);
}

Count read_count(const Visit& checked, hid_t object, const char* name) {
  const Handle attribute(checked(H5Aopen(object, name, H5P_DEFAULT)));
  if (H5Aget_storage_size(attribute) != sizeof(Count))
    checked.damaged("an attribute has the wrong size");
  Count value = 0;
  checked(H5Aread(attribute, H5T_NATIVE_UINT64, &value));
  return value;
}

std::string read_text(const Visit& checked, hid_t object, const char* name) {
  const Handle attribute(checked(H5Aopen(object, name, H5P_DEFAULT)));
  const Handle type(checked(H5Aget_type(attribute)));
  std::vector<char> text(H5Aget_storage_size(attribute) + 1);
  checked(H5Aread(attribute, type, text.data()));
  return text.data();
}

/// Nothing for a group, or for an array of a type that is not ours.
std::optional<StoredArray> read_array(const Visit& checked, hid_t file, const std::string& name) {
  const Handle object(checked(H5Oopen(file, name.c_str(), H5P_DEFAULT)));
  if (H5Iget_type(object) != H5I_DATASET) return std::nullopt;
  const Handle space(checked(H5Dget_space(object)));
  const Handle type(checked(H5Dget_type(object)));
  std::array<hsize_t, H5S_MAX_RANK> size{};
  checked(H5Sget_simple_extent_dims(space, size.data(), nullptr));
  for (const Element element :
       {Element::u8, Element::u32, Element::u64, Element::f32, Element::f64}) {
    if (H5Tequal(type, type_of(element)) <= 0) continue;
    const haddr_t offset = H5Dget_offset(object);
    return StoredArray{.shape = {element, size[0], size[1]},
                       .offset = offset == HADDR_UNDEF ? std::nullopt : std::optional(offset),
                       .checksum = read_count(checked, object, checksum_attribute)};
  }
  return std::nullopt;
}

void attach(const Visit& checked, hid_t file, const std::string& object, const std::string& name,
            const Hdf5Writer::Value& value) {
  const auto write = [&](hid_t type, const void* bytes) {
    const Handle space(H5Screate(H5S_SCALAR));
    const Handle owner(checked(H5Oopen(file, object.c_str(), H5P_DEFAULT)));
    const Handle attribute(
        checked(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(attribute, type, bytes));
  };
  if (const auto* count = std::get_if<Count>(&value)) return write(H5T_NATIVE_UINT64, count);
  if (const auto* number = std::get_if<double>(&value)) return write(H5T_NATIVE_DOUBLE, number);
  const auto& text = std::get<std::string>(value);
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, text.size() + 1);
  H5Tset_cset(type, H5T_CSET_UTF8);
  write(type, text.c_str());
}

}  // namespace

void start_hdf5() {
  const ProcessLock<Visit> lock;
  if (H5open() < 0) fail("HDF5 did not start");
}

FileLayout read_layout(const File& file, const Path& path) {
  const Visit checked(file, Visit::Purpose::read);
  const Handle access(access_by(H5Pset_fapl_sec2));
  const Handle opened(checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access),
                              "it is cut short, or its header cannot be read"));
  void* descriptor = nullptr;
  checked(H5Fget_vfd_handle(opened, H5P_DEFAULT, &descriptor));
  if (struct stat status{}; fstat(*static_cast<int*>(descriptor), &status) != 0 ||
                            status.st_ino != FileStamp::of(file).inode) {
    fail("{} changed while it was being read; run again when nothing writes to it", file.name());
  }

  if (checked(H5Aexists(opened, kind_attribute)) == 0)
    refuse("{} is an HDF5 file that rankfold did not write", file.name());
  if (const Count version = read_count(checked, opened, version_attribute);
      version > format_version) {
    fail("{} has format version {}, and this rankfold reads up to {}; upgrade it", file.name(),
         version, format_version);
  }
  FileLayout layout{.kind = read_text(checked, opened, kind_attribute)};
  if (checked(H5Aexists(opened, block_attribute)) > 0)
    layout.block_bytes = read_count(checked, opened, block_attribute);

  std::vector<std::string> objects;
  const auto collect = [](hid_t, const char* object, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object);
    return 0;
  };
  // To sort a large group, HDF5 makes a table, and frees wild pointers in it if the group is
  // damaged.
  checked(H5Lvisit(opened, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &objects));
  for (const std::string& name : objects) {
    if (const auto array = read_array(checked, opened, name)) layout.arrays.emplace(name, *array);
  }
  return layout;
}

void read_chunked(const File& file, const std::string& array, ArrayShape shape, Range rows,
                  void* out) {
  const Visit checked(file, Visit::Purpose::read);
  const Handle access(access_by(H5Pset_fapl_stdio));
  const Handle opened(checked(H5Fopen(file.alias().c_str(), H5F_ACC_RDONLY, access)));
  const Handle dataset(checked(H5Dopen2(opened, array.c_str(), H5P_DEFAULT)));
  const Handle in_file(space_of(shape.rows, shape.columns));
  const Handle in_memory(space_of(rows.size(), shape.columns));
  const std::array<hsize_t, 2> start{rows.begin, 0};
  const std::array<hsize_t, 2> count{rows.size(), shape.columns};
  H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  checked(H5Dread(dataset, type_of(shape.element), in_memory, in_file, H5P_DEFAULT, out),
          "an array cannot be read");
}

Skeleton::Skeleton(const File& target) : target_(target), memory_(File::in_memory(target.name())) {
  reserve(8 * overhead);
  const Visit checked(target_, Visit::Purpose::write);
  const Handle access(access_by(H5Pset_fapl_stdio));
  // From this version of the format on, HDF5 checksums its own structures.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
  // All groups keep their links in their own header. HDF5 1.10 crashes on a damaged index of links.
  constexpr unsigned most_links = 65535;
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_link_phase_change(creation, most_links, most_links);
  id_ = checked(H5Fcreate(memory_.alias().c_str(), H5F_ACC_TRUNC, creation, access));
}

Skeleton::~Skeleton() {
  const ProcessLock<Visit> lock;
  if (id_ >= 0) H5Fclose(id_);
}

void Skeleton::reserve(Count bytes) {
  target_.reserve({reserved_, reserved_ + bytes});
  reserved_ += bytes;
}

Count Skeleton::add(const std::string& array, ArrayShape shape) {
  reserve(shape.rows * shape.row_bytes() + overhead);
  const Visit checked(target_, Visit::Purpose::write);
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  const Handle space(space_of(shape.rows, shape.columns));
  const Handle dataset(checked(
      H5Dcreate2(id_, array.c_str(), type_of(shape.element), space, links, creation, H5P_DEFAULT)));
  return shape.rows > 0 ? H5Dget_offset(dataset) : 0;
}

std::vector<Skeleton::Piece> Skeleton::finish(const FileLayout& layout, Attributes attributes) {
  attributes.emplace_back(kind_attribute, layout.kind);
  attributes.emplace_back(version_attribute, format_version);
  if (layout.block_bytes > 0) attributes.emplace_back(block_attribute, layout.block_bytes);
  Count room = 0;
  for (const auto& [name, value] : attributes) {
    const auto* text = std::get_if<std::string>(&value);
    room += overhead + (text != nullptr ? text->size() : 0);
  }
  reserve(room);

  std::map<Count, Count> holes;
  {
    const Visit checked(target_, Visit::Purpose::write);
    for (const auto& [name, value] : attributes) attach(checked, id_, "/", name, value);
    for (const auto& [name, array] : layout.arrays) {
      attach(checked, id_, name, checksum_attribute, array.checksum);
      if (array.offset) holes[*array.offset] = array.shape.rows * array.shape.row_bytes();
    }
    checked(H5Fclose(std::exchange(id_, H5I_INVALID_HID)));
  }
  holes[FileStamp::of(memory_).size] = 0;
  std::vector<Piece> pieces;
  Count done = 0;
  for (const auto& [start, size] : holes) {
    memory_.read_at(done, pieces.emplace_back(done, std::string(start - done, '\0')).second);
    done = start + size;
  }
  return pieces;
}

}  // namespace rankfold
