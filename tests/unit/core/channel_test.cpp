#include "core/channel.h"

#include <atomic>
#include <catch2/catch.hpp>
#include <stdexcept>
#include <thread>

namespace rowlift {
namespace {

TEST_CASE("a channel keeps order and holds its producer back") {
  constexpr int kItems = 2000;
  Channel<int> channel(10, 1);
  std::atomic<int> pushed = 0;
  const std::jthread producer([&] {
    while (pushed < kItems) channel.push(pushed++, 1);
    channel.finish();
  });
  int taken = 0;
  int greatest_lead = 0;
  for (; channel.pop() == taken; ++taken) greatest_lead = std::max(greatest_lead, pushed - taken);
  CHECK(taken == kItems);
  CHECK(greatest_lead <= 11);
}

TEST_CASE("a producer's failure reaches the consumer before its items") {
  Channel<int> channel(10, 2);
  channel.push(1, 1);
  channel.finish(std::make_exception_ptr(std::runtime_error("broke")));
  CHECK_THROWS_WITH(channel.pop(), "broke");
}

TEST_CASE("abandoning a channel frees a waiting producer") {
  Channel<int> channel(10, 1);
  bool wanted = true;
  std::thread producer([&] { wanted = channel.push(1, 100); });
  channel.abandon();
  producer.join();
  CHECK_FALSE(wanted);
}

}  // namespace
}  // namespace rowlift
