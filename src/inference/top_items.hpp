#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/rating_matrix.hpp"
#include "models/predicting.hpp"

namespace rankfold {

struct Scored {
  RowNumber item = no_row;  ///< no_row marks an unused place at the end of a list.
  float score = 0;
  float remark = 0;  ///< What the scoring has left in its second tile.
};

/// How queries score items.
struct Scoring {
  /// The given ascending rows of one part. It is called on every rank at once.
  using Rows = std::function<FactorTable(std::size_t part, std::span<const RowNumber>)>;

  std::vector<std::vector<double>> shared;  ///< One per part.
  Count row_bytes;                          ///< Of a query or an item, over all parts.
  Rows queries;
  Rows items;
  std::function<void(const ScoreRun&)> add_scores;
};

/// Finds the exact best items for queries. Items pass through in blocks and scores in tiles, so
/// memory does not grow with queries × items. Equal scores go to the lower row number.
class TopItems {
 public:
  /// `candidates` are the items among this rank's own that may be listed. Collective.
  TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates, Count top,
           Count budget);
  ~TopItems();

  /// The length of each list: `top`, or the number of candidates if that is less, and at least one.
  [[nodiscard]] std::size_t top() const { return top_; }

  /// The most queries that find() should get at a time.
  [[nodiscard]] Count batch_length() const;

  /// The ascending items that query i must not get.
  using Exclusions = std::function<std::span<const RowNumber>(std::size_t i)>;

  /// top() places for each of the ascending `queries`, best first. Collective.
  std::vector<Scored> find(std::span<const RowNumber> queries, const Exclusions& excluded);

 private:
  struct ItemBlock;
  void load_block(Count index);

  Communicator comm_;
  Scoring scoring_;
  std::vector<RowNumber> candidates_;
  Partition candidate_places_;
  std::size_t top_;
  Count budget_;
  Count block_length_;
  std::unique_ptr<ItemBlock> block_;
};

struct ListQuality {
  Count users = 0;
  double recall = 0;
  double precision = 0;
  double ndcg = 0;
  double map = 0;
};

/// Compares the top `cutoff` for each user with ratings in `relevant` to those ratings, leaving out
/// what the user has in `seen`, and averages over these users. Collective.
ListQuality measure_list_quality(const Communicator& comm, TopItems& best, Count cutoff,
                                 const RatingMatrix& relevant, const RatingMatrix& seen);

}  // namespace rankfold
