#include "faults.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace vkops {
namespace {

// Matches `Faults` in shaders/lib/faults.glsl.
struct FaultRecord {
  int64_t index;
  uint32_t size;
  Fault::Kind kind;
};
static_assert(sizeof(FaultRecord) == Faults::RECORD_BYTES);

// Memory that is computed from more faults than this keeps the latest.
constexpr size_t MAX_FAULTS = 16;

// By kind.
constexpr const char *PYTHON_NAMES[] = {"", "IndexError", "OverflowError", "ValueError", "LinAlgError"};

// An array that is changed in place lives on, and would else fail in every new thread for ever.
bool has_lapsed(const Doubt &doubt, const Fault &fault) { return doubt.in_place && !fault.told.empty(); }

bool is_news(const Doubt &doubt, const Fault &fault) {
  return !has_lapsed(doubt, fault) && !fault.told.count(thread_number());
}

void gather_faults(Doubt &doubt) {
  FaultList &faults = doubt.faults;
  for (const auto &source : std::exchange(doubt.sources, {}))
    for (const auto &fault : source->faults)
      if (!has_lapsed(doubt, *fault) && std::find(faults.begin(), faults.end(), fault) == faults.end())
        faults.push_back(fault);
  std::sort(faults.begin(), faults.end(), [](const auto &a, const auto &b) { return a->serial < b->serial; });
  if (faults.size() > MAX_FAULTS)
    faults.erase(faults.begin(), faults.end() - MAX_FAULTS);
}

} // namespace

uint64_t thread_number() {
  static std::atomic<uint64_t> count = 0;
  thread_local const uint64_t number = ++count;
  return number;
}

Faults::~Faults() {
  for (const auto &doubt : unsettled_) {
    doubt->sources.clear();
    if (doubt->record)
      pool_.release(doubt->record);
  }
}

const std::shared_ptr<FaultList> &Faults::owed() const {
  thread_local std::map<const Faults *, std::shared_ptr<FaultList>> lists;
  auto &list = lists[this];
  if (!list)
    list = std::make_shared<FaultList>();
  return list;
}

std::shared_ptr<Doubt> Faults::watch(Block *record, uint64_t batch, std::shared_ptr<const std::string> message) {
  std::memset(record->mapped(), 0, RECORD_BYTES);
  record->flush();
  record->last_use = batch;
  return unsettled_.emplace_back(
      std::make_shared<Doubt>(Doubt{batch, false, {}, record, std::move(message), thread_number(), owed()}));
}

std::shared_ptr<Doubt> Faults::join(const Doubts &sources, uint64_t batch, bool in_place) {
  if (sources.size() == 1 && sources[0]->in_place == in_place)
    return sources[0];
  return unsettled_.emplace_back(std::make_shared<Doubt>(Doubt{batch, in_place, sources}));
}

std::shared_ptr<Doubt> Faults::inherit(std::shared_ptr<Doubt> &doubt) {
  if (doubt->batch)
    return doubt;
  for (const auto &fault : doubt->faults)
    if (is_news(*doubt, *fault))
      return doubt;
  if (doubt->faults.empty())
    doubt = nullptr;
  return nullptr;
}

// A doubt's sources come before it in the queue.
void Faults::settle(uint64_t completed) {
  for (; !unsettled_.empty() && unsettled_.front()->batch <= completed; unsettled_.pop_front()) {
    Doubt &doubt = *unsettled_.front();
    if (doubt.record)
      read_record(doubt);
    else
      gather_faults(doubt);
    doubt.batch = 0;
  }
}

void Faults::read_record(Doubt &doubt) {
  FaultRecord record;
  doubt.record->invalidate();
  std::memcpy(&record, doubt.record->mapped(), RECORD_BYTES);
  pool_.release(std::exchange(doubt.record, nullptr));
  const auto owed = std::move(doubt.owed);
  if (record.kind == Fault::NONE)
    return;
  std::string message = *doubt.message;
  if (record.kind == Fault::BAD_INDEX)
    message = fmt::format("index {} is out of bounds for an axis of size {}", record.index, record.size);
  const auto fault = std::make_shared<Fault>(Fault{record.kind, message, ++found_, doubt.thread});
  doubt.faults = {fault};
  owed->push_back(fault);
  unraised_[fault->serial] = fault;
}

void Faults::raise(const Doubt *read) {
  FaultList news = std::exchange(*owed(), {});
  if (read)
    for (const auto &fault : read->faults)
      if (is_news(*read, *fault))
        news.push_back(fault);
  if (news.empty())
    return;
  for (const auto &fault : news) {
    fault->told.insert(thread_number());
    unraised_.erase(fault->serial);
  }
  const Fault &first = *news.front();
  const std::string message = first.message + (first.thread == thread_number()
                                                   ? " (in an op queued since the last read-back)"
                                                   : " (in an op that another thread queued to compute this array)");
  if (first.kind == Fault::TOO_LARGE)
    throw std::overflow_error(message);
  if (first.kind == Fault::INVALID)
    throw std::domain_error(message);
  if (first.kind == Fault::LINALG)
    throw LinAlgError(message);
  throw std::out_of_range(message);
}

std::vector<std::string> Faults::take_unraised() {
  std::vector<std::string> lines;
  for (const auto &[serial, fault] : std::exchange(unraised_, {}))
    lines.push_back(fmt::format("{}: {}", PYTHON_NAMES[fault->kind], fault->message));
  return lines;
}

} // namespace vkops
