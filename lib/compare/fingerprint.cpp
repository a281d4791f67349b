#include "compare/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace rowlift {

Hash hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Hash hash_of(const Hash& earlier, const Hash& next) {
  const std::array both = {earlier, next};
  return hash_of({reinterpret_cast<const char*>(both.data()), sizeof both});
}

}  // namespace rowlift
