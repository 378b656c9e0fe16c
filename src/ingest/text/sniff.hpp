#pragma once

// Works out a file's layout from its first lines, or throws an Error that says why it cannot.

#include "ingest/text/sample.hpp"

namespace rankfold::text {

InputFile sniff(const DataFile& file, const ReadOptions& options);

/// The same with another way from a sample to a layout, which may throw an Error or BadLine.
InputFile sniff(const DataFile& file, const ReadOptions& options,
                const std::function<Layout(Rows)>& layout_of);

/// A separated table or a list of ids. Throws BadLine.
Layout sniff_table(Rows sample, const DataFile& file, const ReadOptions& options);

/// Whether lines without their comments are meant as JSON.
bool is_json(Rows lines);

/// The lines of JSON with a cell for each key, which `keys` gets. Throws BadLine.
std::vector<Row> json_rows(Rows lines, std::vector<std::string>& keys, bool only_scalars);

}  // namespace rankfold::text
