#include "comm/mailbox.hpp"

#include <deque>
#include <list>

#include "comm/channel.hpp"

namespace rankfold {
namespace {

constexpr std::size_t letters_ahead = 4;

/// A rank may open the next mailbox while another still reads this one, so each has its own tags.
struct MailboxTags {
  explicit MailboxTags(Count number)
      : first(first_mailbox_tag + 3 * narrow<int>(number % 10'000)),  // MPI promises 32,767.
        further(first + 1),
        finished(first + 2) {}

  int first;
  int further;
  int finished;
};

/// A letter on the wire. It goes in pieces of the largest size, up to one that is shorter, so most
/// letters are one message.
struct Envelope {
  Envelope(const std::shared_ptr<Channel>& channel, std::vector<char> contents)
      : bytes(std::move(contents)), requests(channel) {}

  std::vector<char> bytes;
  Requests requests;
};

}  // namespace

class Mailbox::State {
 public:
  explicit State(const std::shared_ptr<Channel>& channel)
      : channel_(channel),
        tags_(channel->size > 1 ? channel->mailboxes_opened++ : 0),
        barrier_(channel) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    try {
      if (!is_over()) channel_->raise_alarm();
    } catch (const std::exception&) {
      return;  // MPI has failed. The rank counts as alarmed all the same.
    }
  }

  void send(int rank, std::vector<char> bytes) {
    RANKFOLD_ASSERT(0 <= rank && rank < channel_->size);
    if (rank == channel_->rank) {
      own_.push_back(std::move(bytes));
      return;
    }
    Envelope& letter = leaving_.emplace_back(channel_, std::move(bytes));
    const Count piece = channel_->piece_bytes();
    for (Count at = 0; at <= letter.bytes.size(); at += piece) {
      letter.requests.send_one(
          rank, at == 0 ? tags_.first : tags_.further,
          std::span(letter.bytes).subspan(at, std::min(piece, letter.bytes.size() - at)),
          at == 0 ? Requests::Until::received : Requests::Until::sent);
    }
  }

  std::optional<std::vector<char>> receive() {
    move_along();
    // Other ranks' letters go first, since those ranks may be idle until they get an answer.
    const auto whole =
        std::ranges::find_if(arriving_, [](Envelope& l) { return l.requests.test(); });
    std::optional<std::vector<char>> bytes;
    if (whole != arriving_.end()) {
      bytes = std::move(whole->bytes);
      arriving_.erase(whole);
    } else if (!own_.empty()) {
      bytes = std::move(own_.front());
      own_.pop_front();
    } else {
      channel_->rest();
    }
    return bytes;
  }

  void finish() {
    has_finished_ = true;
    advance_barrier();
  }

  bool all_finished() {
    advance_barrier();
    return is_over();
  }

  void move_along() {
    channel_->heed_alarm();
    // Each test of an incomplete letter runs MPI's progress engine, so most calls stop at the
    // first.
    while (!leaving_.empty() && leaving_.front().requests.test()) leaving_.pop_front();
    if (leaving_.size() > 1) {
      leaving_.splice(leaving_.end(), leaving_, leaving_.begin());
    }
    MPI_Status status;
    while (channel_->size > 1 && arriving_.size() < letters_ahead &&
           channel_->probe(MPI_ANY_SOURCE, tags_.first, status)) {
      Envelope& letter = arriving_.emplace_back(channel_, std::vector<char>());
      while (receive_piece(letter, status) == channel_->piece_bytes()) {
        letter.requests.wait();
        channel_->await(status.MPI_SOURCE, tags_.further, status);
      }
    }
    advance_barrier();
  }

 private:
  /// Starts to append the message that a probe has found, and returns its length.
  Count receive_piece(Envelope& letter, const MPI_Status& status) {
    const Count length = length_of(status);
    letter.bytes.resize(letter.bytes.size() + length);
    letter.requests.receive_one(status.MPI_SOURCE, status.MPI_TAG,
                                std::span(letter.bytes).last(length));
    channel_->bytes_received += length;
    return length;
  }

  /// A dissemination barrier, because MPI's own cannot be given up when a rank fails. A rank enters
  /// it once its letters have been taken, then tells the ranks 1, 2, 4, … places ahead, and each
  /// time waits to hear from the rank as far behind.
  void advance_barrier() {
    if (!has_finished_ || (distance_ == 0 && !leaving_.empty())) return;
    const int size = channel_->size;
    while (distance_ < size && barrier_.test()) {
      distance_ = std::max(1, 2 * distance_);
      if (distance_ >= size) return;
      barrier_.receive_one((channel_->rank + size - distance_) % size, tags_.finished, {});
      barrier_.send_one((channel_->rank + distance_) % size, tags_.finished, {});
    }
  }

  [[nodiscard]] bool is_over() const {
    return distance_ >= channel_->size && arriving_.empty() && own_.empty();
  }

  std::shared_ptr<Channel> channel_;
  MailboxTags tags_;
  std::list<Envelope> leaving_;
  std::list<Envelope> arriving_;
  std::deque<std::vector<char>> own_;
  bool has_finished_ = false;
  int distance_ = 0;  ///< Of the barrier's current round; 0 before the first.
  Requests barrier_;
};

Mailbox::Mailbox(const Communicator& comm) : state_(std::make_unique<State>(comm.channel())) {}
Mailbox::~Mailbox() = default;

void Mailbox::send(int rank, std::vector<char> letter) { state_->send(rank, std::move(letter)); }

std::optional<std::vector<char>> Mailbox::receive() { return state_->receive(); }

void Mailbox::progress() { state_->move_along(); }

void Mailbox::finish() { state_->finish(); }

bool Mailbox::all_finished() { return state_->all_finished(); }

}  // namespace rankfold
