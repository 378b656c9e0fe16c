#pragma once

// Small records for messages between ranks. They are never stored: an archive has no field names,
// and only the Boost that wrote it, or a later one, reads it.

#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <locale>
#include <sstream>
#include <string>

namespace rankfold {

template <class Record>
std::string to_record(const Record& record) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  boost::archive::text_oarchive(stream) << record;
  return stream.str();
}

template <class Record>
Record from_record(const std::string& bytes) {
  std::istringstream stream(bytes);
  stream.imbue(std::locale::classic());
  Record record;
  boost::archive::text_iarchive(stream) >> record;
  return record;
}

}  // namespace rankfold
