#include "core/base64.h"

#include <openssl/evp.h>

namespace rowlift {

void append_base64(std::string_view bytes, Buffer& out) {
  char* to = out.room((bytes.size() + 2) / 3 * 4 + 1);
  out.end_at(to + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(to),
                                  reinterpret_cast<const unsigned char*>(bytes.data()),
                                  static_cast<int>(bytes.size())));
}

bool append_from_base64(std::string_view text, Buffer& out) {
  if (text.empty()) return true;
  // OpenSSL takes an = anywhere for zero bits, and passes over white space at the ends.
  const size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (text.size() % 4 != 0 || text.find('=') < text.size() - padding) return false;
  char* to = out.room(text.size());
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(to),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  if (size != std::ssize(text) / 4 * 3) return false;
  out.end_at(to + size - padding);
  return true;
}

}  // namespace rowlift
