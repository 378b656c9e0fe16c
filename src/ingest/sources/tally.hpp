#pragma once

#include <string>

#include "core/types.hpp"

namespace rankfold {

/// What some lines turned out to be.
struct Tally {
  struct Fault {
    std::size_t file = 0;
    Count place = 0;  ///< A byte's offset in text, otherwise a row's number.
    std::string cause;
  };

  Count kept = 0;
  Count missing = 0;  ///< They lack a rating or an id.
  Count comments = 0;
  Count bad = 0;
  Fault first_bad;
  Count totals = 0;   ///< Rows of totals, as spreadsheets add them.
  Count records = 0;  ///< Counted only in a file that declares their number.

  /// Of the file that all its lines are in.
  void add_bad(Fault fault) {
    if (bad++ == 0 || fault.place < first_bad.place) first_bad = std::move(fault);
  }

  Tally& operator+=(const Tally& later) {
    if (bad == 0) first_bad = later.first_bad;
    kept += later.kept;
    missing += later.missing;
    comments += later.comments;
    bad += later.bad;
    totals += later.totals;
    return *this;
  }
};

}  // namespace rankfold
