#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "state/journal/kafka/outline.h"

namespace rowtide {

// A reference to whatever holds the encryption key, which is the hub's Vault. The journal lies
// below the hub, so it knows only these two calls. The key's holder must outlive it.
struct Sealer {
  template <typename Keys>
    requires requires { &Keys::seal_bytes; }
  Sealer(const Keys& keys)  // NOLINT(*-explicit-constructor): it is passed like a reference.
      : seal(std::bind_front(&Keys::seal_bytes, &keys)),
        open(std::bind_front(&Keys::open_bytes, &keys)) {}

  std::function<std::string(std::string_view bytes, std::string_view owner)> seal;
  // Gives nothing if the box has been changed, or was sealed for another owner.
  std::function<std::optional<std::string>(std::string_view box, std::string_view owner)> open;
};

// Encrypts the values of one journal topic's records with the hubs' key. A value opens only in the
// topic and partition, and under the record key, that it was sealed for.
class RecordCipher {
 public:
  RecordCipher(Sealer sealer, std::string topic)
      : sealer_(std::move(sealer)), topic_(std::move(topic)) {}

  std::string seal_piece(int partition, std::string_view key, std::string_view piece) const;
  // Nothing if the value has been changed or moved.
  std::optional<std::string> open_piece(int partition, std::string_view key,
                                        std::string_view value) const;

  // The format stays in the clear, so that an earlier release can tell why it cannot read the rest.
  std::string seal_outline(const Outline& outline) const;
  // Also reads format 1. Throws Error "journal.too_new", and JournalDamaged.
  Outline open_outline(std::string_view value) const;

 private:
  std::string owner(int partition, std::string_view key) const;

  const Sealer sealer_;
  const std::string topic_;
};

}  // namespace rowtide
