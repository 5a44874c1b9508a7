#include <fmt/core.h>

#include <map>

#include "cli/commands.h"

namespace rowtide::cli {

// Each script asks the program for its words, so it never goes stale. Where the program has none,
// the script offers files.
Exit completion(const std::string& shell) {
  const std::map<std::string, std::string_view> scripts{{"bash", R"sh(_rowtide() {
  mapfile -t COMPREPLY < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _rowtide rowtide
)sh"},
                                                        {"zsh", R"sh(#compdef rowtide
local -a found=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
compadd -a found || _files
)sh"},
                                                        {"fish", R"sh(function __rowtide_words
    set -l typed (commandline -opc)
    set -l last (commandline -ct)
    $typed[1] __complete $typed[2..] "$last" 2>/dev/null
end
complete -c rowtide -a '(__rowtide_words)'
)sh"}};
  fmt::print("{}", scripts.at(shell));
  return Exit::done;
}

}  // namespace rowtide::cli
