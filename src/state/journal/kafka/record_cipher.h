#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hub/storage/vault.h"
#include "state/journal/kafka/outline.h"

namespace rowtide::cluster {

// Encrypts the values of one journal topic's records with the hubs' key. A value opens only in the
// topic and partition, and under the record key, that it was sealed for.
class RecordCipher {
 public:
  // Borrows the vault.
  RecordCipher(const hub::Vault& vault, std::string topic)
      : vault_(vault), topic_(std::move(topic)) {}

  std::string seal_piece(int partition, std::string_view key, std::string_view piece) const;
  // Nothing if it has been changed.
  std::optional<std::string> open_piece(int partition, std::string_view key,
                                        std::string_view value) const;

  // The format stays in the clear, so that an earlier release can tell why it cannot read the rest.
  std::string seal_outline(const Outline& outline) const;
  // Also reads format 1. Throws Error "journal.too_new" and "journal.damaged".
  Outline open_outline(std::string_view value) const;

 private:
  std::string owner(int partition, std::string_view key) const;

  const hub::Vault& vault_;
  const std::string topic_;
};

}  // namespace rowtide::cluster
