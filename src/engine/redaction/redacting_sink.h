#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/capture/change_buffer.h"
#include "engine/redaction/redactor.h"

namespace rowtide {

// Carries out a plan on changes of its layout. One thread at a time.
class ChangeRedactor {
 public:
  ChangeRedactor(RedactionPlan plan, const Source& source);

  const std::shared_ptr<const Layout>& layout() const { return plan_.layout; }
  // The result borrows from `change` and from this object, until the next call.
  Change redact(Change change);

 private:
  struct Storage {
    std::vector<Cell> cells;
    std::vector<std::string> values;
  };

  Row redact_row(Row row, Storage& storage) const;
  Row redact_document(Row row, Storage& storage);

  const RedactionPlan plan_;
  const Source& source_;
  Storage before_;
  Storage after_;
  std::vector<std::optional<std::string>> fields_;
};

// Stands between a stream and capture's buffer, so that no hidden value gets that far.
class RedactingSink final : public ChangeSink {
 public:
  // Borrows its arguments. `tables` are those that the stream was opened with.
  RedactingSink(Redactor& redactor, const Source& source, std::span<const TableName> tables,
                ChangeBuffer& buffer, std::stop_token stop);

  void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
              const Change& change) override;

  void begin(const Transaction& transaction) override { buffer_.begin(transaction); }
  void provenance(std::size_t table, const Provenance& provenance) override {
    buffer_.provenance(table, provenance);
  }
  void doubt(std::size_t table, const TableName& part) override { buffer_.doubt(table, part); }
  void truncate(std::size_t table) override { buffer_.truncate(table); }
  void truncate_part(std::size_t table, std::string_view what) override {
    buffer_.truncate_part(table, what);
  }
  void invalidate(std::size_t table, std::string_view reason) override {
    buffer_.invalidate(table, reason);
  }
  void watermark(std::string_view token) override { buffer_.watermark(token); }
  void commit() override { buffer_.commit(); }

 private:
  struct Planned {
    std::shared_ptr<const Layout> logged;
    std::unique_ptr<ChangeRedactor> redactor;  // Null if its rows stay as they are.
  };

  struct Table {
    std::uint64_t generation = 0;
    std::vector<Planned> layouts;
  };

  ChangeRedactor* redactor_for(std::size_t table, const std::shared_ptr<const Layout>& layout);

  Redactor& redactor_;
  const Source& source_;
  const std::span<const TableName> names_;
  ChangeBuffer& buffer_;
  const std::stop_token stop_;
  std::vector<Table> tables_;
};

}  // namespace rowtide
