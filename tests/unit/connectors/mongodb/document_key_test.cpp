#include "connectors/mongodb/target/documents.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "connectors/mongodb/mappings.h"

namespace rowtide::mongodb {
namespace {

using TableSettings = std::map<std::string, std::string>;

TableMapping pair_mapping(const TableSettings& settings = {}, Kind first = Kind::text) {
  return mapping_of({{"a", first}, {"b", Kind::text}}, 2, settings);
}

std::string id_of(const TableMapping& mapping, const std::vector<std::string>& key) {
  std::string id;
  DocumentKey(mapping).append_for_key(id, cells_of(key));
  return id;
}

std::string code_for(const TableMapping& mapping) {
  return problem_from([&] { const DocumentKey key(mapping); }).code;
}

TEST(DocumentKey, LeavesOrdinaryValuesAsTheyAre) {
  EXPECT_EQ(id_of(pair_mapping(), {"51", "1"}), "public::lines::51::1");
  EXPECT_EQ(id_of(pair_mapping(), {"2024-02-03 04:05:06+00", "50%"}),
            "public::lines::2024-02-03 04:05:06+00::50%");
}

TEST(DocumentKey, EscapesWhatWouldLookLikeASeparator) {
  const TableMapping mapping = pair_mapping({{"document_key.prefix", ""}});
  EXPECT_EQ(id_of(mapping, {"p::q", "r"}), R"(p\::q::r)");
  EXPECT_EQ(id_of(mapping, {"p", "q::r"}), "p::q::r");
  EXPECT_EQ(id_of(mapping, {"p:", "q"}), R"(p\:::q)");
  EXPECT_EQ(id_of(mapping, {"p", ":q"}), "p:::q");
  EXPECT_EQ(id_of(mapping, {"p\\", "q"}), R"(p\\::q)");
}

TEST(DocumentKey, FollowsTheSettings) {
  const TableMapping mapping = pair_mapping({{"document_key.prefix", "line"},
                                             {"document_key.separator", "-"},
                                             {"document_key.fields", "b,a"},
                                             {"document_key.suffix", "v1"}});
  EXPECT_EQ(id_of(mapping, {"51", "1"}), "line-1-51-v1");
  EXPECT_EQ(DocumentKey(mapping).preview(mapping), "line-<b>-<a>-v1");
}

TEST(DocumentKey, ARowAndItsKeyGiveTheSameId) {
  TableMapping mapping = mapping_of({{"v", Kind::text}, {"a", Kind::text}, {"b", Kind::text}}, 0);
  mapping.key = {2, 1};
  std::string id;
  DocumentKey(mapping).append_for_row(id, cells_of({"value", "1", "2"}));
  EXPECT_EQ(id, id_of(mapping, {"2", "1"}));
}

TEST(DocumentKey, RefusesSettingsThatWouldMergeRows) {
  for (const TableSettings& settings :
       {TableSettings{{"document_key.fields", "a"}}, TableSettings{{"document_key.fields", "a,a"}},
        TableSettings{{"document_key.fields", "a,b,c"}},
        TableSettings{{"document_key.separator", "\\"}},
        TableSettings{{"document_key.separator", ""}}}) {
    EXPECT_EQ(code_for(pair_mapping(settings)), "mongodb.bad_document_key");
  }
  EXPECT_EQ(code_for(pair_mapping({{"document_key.separator", ""}}, Kind::uuid)), "");
}

TEST(DocumentKey, TheFingerprintFollowsTheTextAndNotTheNames) {
  std::set<std::string> fingerprints;
  for (const TableSettings& settings :
       {TableSettings{}, TableSettings{{"document_key.prefix", ""}},
        TableSettings{{"document_key.separator", "-"}}, TableSettings{{"document_key.suffix", "x"}},
        TableSettings{{"document_key.fields", "b,a"}}}) {
    EXPECT_TRUE(fingerprints.insert(DocumentKey(pair_mapping(settings)).fingerprint()).second);
  }
  const TableMapping renamed = mapping_of({{"x", Kind::text}, {"y", Kind::text}}, 2);
  EXPECT_EQ(DocumentKey(renamed).fingerprint(), DocumentKey(pair_mapping()).fingerprint());
}

TEST(DocumentKey, IsOneToOne) {
  EXPECT_TRUE(rc::check([] {
    const auto separator = *rc::gen::element<std::string>("::", ":", ":x", "x:x", ":::");
    const DocumentKey key(mapping_of({{"a", Kind::text}, {"b", Kind::text}, {"c", Kind::text}}, 3,
                                     {{"document_key.separator", separator}}));
    // Only keys that are the same text when joined could collide, so cut one text in every way.
    const auto piece = rc::gen::element<std::string>(":", "x", "\\", separator);
    std::string text;
    for (int count = 0; count < 8; ++count) text += *piece;
    std::map<std::string, std::vector<std::string>> seen;
    for (std::size_t first = 0; first <= text.size(); ++first) {
      for (std::size_t second = first; second <= text.size(); ++second) {
        for (const std::size_t skipped : {std::size_t{0}, separator.size()}) {
          const std::size_t middle = std::min(first + skipped, second);
          const std::vector values{text.substr(0, first), text.substr(middle, second - middle),
                                   text.substr(std::min(second + skipped, text.size()))};
          std::string id;
          key.append_for_key(id, cells_of(values));
          RC_ASSERT(seen.emplace(id, values).first->second == values);
        }
      }
    }
  }));
}

}  // namespace
}  // namespace rowtide::mongodb
