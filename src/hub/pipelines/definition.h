#pragma once

#include <span>
#include <string>

#include "hub/pipelines/load_policy.h"
#include "hub/pipelines/normal_form.h"

namespace rowtide::supervisor {

// A pipeline file as a hub keeps it.
struct Definition {
  // In normal form, and fit to show: where a secret belongs, it has a ${NAME} from `secrets`.
  Element document;
  Variables secrets;
};

// A pipeline file as a client sent it.
struct Submission {
  Element document;
  Variables variables;  // Values for its ${NAME}s.
};

// Checks it as `run` would, and takes its secrets out. A ${NAME} that stands where `stored` has it
// keeps its secret, unless the secret would then be sent to another server or in another way.
Definition define(Submission submission, const Definition& stored, const LoadPolicy& policy,
                  const Reader& read = read_whole);

// The document with its secrets in place.
Element with_secrets(const Definition& definition, std::span<const Connector> connectors);

// Whether two versions of a source or target differ in nothing that decides who gets to see its
// secrets.
bool is_same_place(const End& end, const Element& earlier, std::span<const Connector> connectors);
Problem secret_needed(std::string_view what);

}  // namespace rowtide::supervisor
