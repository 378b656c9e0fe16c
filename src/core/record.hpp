#pragma once

// Small versioned records, for files and for messages between ranks. The archive is text, so a
// record reads the same on any machine.

#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>
#include <string>

namespace rankfold {

template <class Record>
std::string to_record(const Record& record) {
  std::ostringstream stream;
  boost::archive::text_oarchive(stream) << record;
  return stream.str();
}

template <class Record>
Record from_record(const std::string& bytes) {
  std::istringstream stream(bytes);
  Record record;
  boost::archive::text_iarchive(stream) >> record;
  return record;
}

}  // namespace rankfold
