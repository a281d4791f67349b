#include "connectors/mysql/md5.h"

#include <array>
#include <cmath>

#include "connector/table.h"
#include "core/text.h"

// RFC 1321, with session variables for registers: @_m is the message, @_c a chunk of it and @_k a
// block of that, @_p and @_q the places in those two, and @_0 to @_15 the block's words.
namespace rowlift::mysql {
namespace {

constexpr std::array kWorking = {"@_a", "@_b", "@_x", "@_d"};
constexpr std::array kDigest = {"@_e", "@_f", "@_g", "@_h"};
constexpr const char* kLow32 = " & 4294967295";
constexpr int kWords = 16;

// CASE evaluates its conditions once each, in order. None of them holds.
std::string in_sequence(const Names& steps, const std::string& result = "0") {
  const auto condition = [](const std::string& step) {
    return "WHEN (" + step + ") < 0 THEN NULL";
  };
  return "CASE " + join(steps, " ", condition) + " ELSE " + result + " END";
}

std::string repeated(const std::string& times, const Names& steps) {
  return "BENCHMARK(" + times + ", " + in_sequence(steps) + ")";
}

// The optimizer would assign a constant only once for all rows.
std::string afresh(const std::string& variable, const std::string& value) {
  return variable + " := IF(@_q < 0, NULL, " + value + ")";
}

std::string md5_step(int step) {
  constexpr std::array kShifts = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
  const int round = step / kWords;
  const auto working = [&](int at) { return std::string(kWorking[(at + 64 - step) % 4]); };
  const std::string a = working(0);
  const std::string b = working(1);
  const std::string c = working(2);
  const std::string d = working(3);
  const std::array mixed = {d + " ^ (" + b + " & (" + c + " ^ " + d + "))",
                            c + " ^ (" + d + " & (" + b + " ^ " + c + "))",
                            b + " ^ " + c + " ^ " + d,
                            c + " ^ (" + b + " | (" + d + " ^ 4294967295))"};
  const std::array word = {step, 5 * step + 1, 3 * step + 5, 7 * step};
  const auto constant = static_cast<uint32_t>(std::abs(std::sin(step + 1.0)) * 0x1p32);
  const std::string sum = a + " + (" + mixed[round] + ") + @_" +
                          std::to_string(word[round] % kWords) + " + " + std::to_string(constant);
  // Multiplying by 2^32 + 1 puts two copies side by side, so that a shift rotates.
  return a + " := " + b + " + ((" + sum + kLow32 + ") * 4294967297 >> " +
         std::to_string(32 - kShifts[round * 4 + step % 4]) + ")" + kLow32;
}

Names md5_block() {
  Names steps = {"LENGTH(@_k := REVERSE(SUBSTRING(@_c, @_q + 1, 64)))", "@_q := @_q + 64"};
  for (int at = 0; at < kWords; ++at) {
    steps.push_back("@_" + std::to_string(at) + " := CAST(CONV(HEX(SUBSTRING(@_k, " +
                    std::to_string(61 - 4 * at) + ", 4)), 16, 10) AS UNSIGNED)");
  }
  for (size_t at = 0; at < kDigest.size(); ++at)
    steps.push_back(std::string(kWorking[at]) + " := " + kDigest[at]);
  for (int step = 0; step < 64; ++step) steps.push_back(md5_step(step));
  for (size_t at = 0; at < kDigest.size(); ++at)
    steps.push_back(std::string(kDigest[at]) + " := " + kDigest[at] + " + " + kWorking[at] +
                    kLow32);
  return steps;
}

// Of a message that takes one block, and one that takes several chunks.
bool gives_known_hashes(sql::Session& session, const std::string& hash_of_text) {
  try {
    return session.number(
               "SELECT COUNT(*) FROM (SELECT 'abc' AS text UNION ALL SELECT REPEAT('a', 5000)) t "
               "WHERE " +
               hash_of_text +
               " IN ('900150983cd24fb0d6963f7d28e17f72', '7aaa7dec709fa4fa82f3746abfd80bdb')") == 2;
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    return false;
  }
}

}  // namespace

bool stand_in_for_md5(sql::Session& session) {
  if (gives_known_hashes(session, "MD5(text)")) return false;
  // A statement takes a variable's type from the value that it has beforehand.
  std::string statement = "SET @_m = x'00', @_c = x'00', @_k = x'00', @_p = 0, @_q = 0";
  for (int at = 0; at < kWords; ++at) statement += ", @_" + std::to_string(at) + " = 0";
  for (const auto& variables : {kWorking, kDigest}) {
    for (const char* variable : variables) statement += std::string(", ") + variable + " = 0";
  }
  session.execute(statement);
  return gives_known_hashes(session, md5_by_arithmetic("text"));
}

std::string md5_by_arithmetic(const std::string& text) {
  constexpr std::array<uint32_t, 4> kStart = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  Names steps = {"LENGTH(" + afresh("@_m", "CAST(" + text + " AS BINARY)") + ")",
                 "LENGTH(@_m := CONCAT(@_m, x'80', REPEAT(x'00', 63 - (LENGTH(@_m) + 8) % 64), "
                 "REVERSE(UNHEX(LPAD(HEX(LENGTH(@_m) * 8), 16, '0')))))",
                 afresh("@_p", "0")};
  std::string reversed;
  for (size_t at = 0; at < kDigest.size(); ++at) {
    steps.push_back(afresh(kDigest[at], std::to_string(kStart[at])));
    reversed.insert(0, ", LPAD(HEX(" + std::string(kDigest[at]) + "), 8, '0')");
  }
  // Reading a variable copies it, so a long message is taken a chunk at a time.
  steps.push_back(repeated("IFNULL(LENGTH(@_m) + 4095, 0) DIV 4096",
                           {"LENGTH(@_c := SUBSTRING(@_m, @_p + 1, 4096))", "@_p := @_p + 4096",
                            afresh("@_q", "0"), repeated("LENGTH(@_c) DIV 64", md5_block())}));
  return in_sequence(
      steps, "IF(@_m IS NULL, NULL, LOWER(HEX(REVERSE(UNHEX(CONCAT(''" + reversed + "))))))");
}

}  // namespace rowlift::mysql
