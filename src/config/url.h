#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/load.h"

namespace rowtide {

// A connection URL in its decoded parts:
// scheme://user:password@host:port,host:port/database?name=value&name=value
struct Url {
  struct Parameter {
    std::string name;
    std::string value;
    // The name could be a piece of a password that was not percent-encoded, so never show it.
    bool suspect = false;
  };

  Endpoint endpoint;  // With no settings. It has at least one host.
  std::vector<Parameter> parameters;
};

// Expands variables in each part after splitting the URL, so their values need no percent-encoding.
// A variable at the very start is expanded first, because it stands for a whole URL or for its
// beginning. Throws an Error that quotes nothing of `text`.
Url parse_url(std::string_view text, const LoadContext& context);

}  // namespace rowtide
