#include "core/base64.h"

#include <catch2/catch.hpp>

namespace rowlift {
namespace {

TEST_CASE("base64 goes both ways") {
  const auto [bytes, text] =
      GENERATE(table<std::string, std::string>({{"", ""},
                                                {"r", "cg=="},
                                                {"ro", "cm8="},
                                                {"row", "cm93"},
                                                {{"\0\xFF\xFE\x3F", 4}, "AP/+Pw=="}}));
  Buffer encoded;
  Buffer decoded;
  append_base64(bytes, encoded);
  CHECK(encoded.view() == text);
  CHECK(append_from_base64(text, decoded));
  CHECK(decoded.view() == bytes);
}

TEST_CASE("anything but padded base64 is refused") {
  const std::string text =
      GENERATE("cg", "cg=", "c===", "====", "cg=A", "c?==", "cg==cg==", "    cm93", "cm93\n\n\n\n",
               "cm93----", "cm_3", "cm\xC3\xA9");
  Buffer decoded;
  CHECK_FALSE(append_from_base64(text, decoded));
  CHECK(decoded.view().empty());
}

}  // namespace
}  // namespace rowlift
