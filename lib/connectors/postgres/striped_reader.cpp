#include "connectors/postgres/striped_reader.h"

namespace rowlift::postgres {

StripedReader::StripedReader(Connection& first, std::unique_ptr<Connection> second,
                             std::string select, std::vector<Type> types, int64_t pages)
    : first_(first),
      second_(std::move(second)),
      select_(std::move(select)),
      types_(std::move(types)),
      stripes_(pages / kStripePages + 1) {
  request(0);
  request(1);
}

bool StripedReader::next(Batch& batch) {
  for (; current_ < stripes_; ++current_) {
    if (readers_[current_ % 2].value().next(batch)) return true;
    request(current_ + 2);
  }
  return false;
}

void StripedReader::cancel() {
  first_.interrupt(true);
  second_->interrupt(true);
}

void StripedReader::request(int64_t stripe) {
  if (stripe >= stripes_) return;
  const auto start = [](int64_t of) { return "'(" + std::to_string(of * kStripePages) + ",0)'"; };
  std::string select = select_ + " WHERE ctid >= " + start(stripe);
  if (stripe + 1 < stripes_) select += " AND ctid < " + start(stripe + 1);
  readers_[stripe % 2]
      .emplace(stripe % 2 == 0 ? first_ : *second_, std::move(select), types_,
               ReadRequest{.batch_rows = kSnapshotBatchRows})
      .request();
}

}  // namespace rowlift::postgres
