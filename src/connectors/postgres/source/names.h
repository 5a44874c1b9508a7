#pragma once

#include <string>

namespace rowtide::postgres {

// What one pipeline's things are called on the source.
struct SourceNames {
  std::string usual;  // Of a slot or a publication that the settings do not name.
  std::string slot;
  std::string publication;
  bool publication_is_users = false;  // Named in the settings, so never altered or dropped,
  bool extends_publication = false;   // unless it may be made and added to.
  std::string watermark_prefix;
};

}  // namespace rowtide::postgres
