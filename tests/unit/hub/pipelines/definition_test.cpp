#include "hub/pipelines/definition.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include "config/fake_context.h"
#include "config/writing.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

Element parsed(const std::string& text) {
  Report report("");
  Element document = parse_document(text, report);
  report.throw_if_any();
  return document;
}

LoadPolicy policy_with(std::vector<std::string> variables = {}) {
  return {fake_context(), {.variables = std::move(variables)}};
}

Definition define_source(const std::string& source, Variables given = {},
                         const LoadPolicy& policy = policy_with()) {
  Element document = parsed("{name: shop, targets: {a: 'docs://d/x'}}");
  tree::put(document, "source", tree::scalar(source));
  return define({document, std::move(given)}, {}, policy);
}

Endpoint source_of(const Definition& definition, const LoadPolicy& policy = policy_with()) {
  return policy.load(with_secrets(definition, policy.own.connectors)).config.source.endpoint;
}

// Made of the pieces that YAML, URLs and variables give a meaning to.
rc::Gen<std::string> awkward_text() {
  const auto piece = rc::gen::element<std::string>(
      "a", "$", "{", "}", "${X}", "%", "@", ":", "/", "?", "&", "#", " ", "'", "\"", "\\", "\n",
      "\r", "\t", "-", "~", "null", "é", "\u0085", "[", ",", "!", "*", "|", ">", "`", "---", "=");
  return rc::gen::map(rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(piece)),
                      [](const auto& pieces) { return absl::StrJoin(pieces, ""); });
}

TEST(Definition, AnyPasswordIsTakenOutAndComesBack) {
  EXPECT_TRUE(rc::check([] {
    const std::string password = "p" + *awkward_text();
    std::string encoded;
    for (const char c : password) encoded += fmt::format("%{:02x}", static_cast<unsigned char>(c));
    for (const Definition& definition :
         {define_source("sql://me:" + encoded + "@db/shop"),
          define_source("sql://me@db/shop?PASSWORD=" + encoded),
          define_source("${WHOLE}", {{"WHOLE", "sql://me:" + encoded + "@db/shop\n"}}),
          define_source("sql://me:${SOURCE_PASSWORD}@db/shop", {{"SOURCE_PASSWORD", password}})}) {
      RC_ASSERT(tree::to_json(*tree::find(definition.document, "source")).size() == 4U);
      RC_ASSERT(tree::text_at(definition.document, "source.password") == "${SOURCE_PASSWORD}");
      RC_ASSERT(source_of(definition).password == password);
    }
  }));
}

TEST(Definition, AnExportReadsAsTheSameTree) {
  EXPECT_TRUE(rc::check([] {
    const Json value = {{"k" + *awkward_text(), {*awkward_text(), {{"n", *awkward_text()}}}}};
    RC_ASSERT(tree::to_json(parsed(to_yaml(tree::from_json(value)))).dump() == value.dump());
  }));
}

TEST(Definition, AUrlMeansWhatItMeansInAFile) {
  const LoadPolicy policy = policy_with({"*"});
  for (const std::string url :
       {" SQL://me:%41${ODD}@a:1,[::1]:2/sh%20op/?connectTimeout=5s", "${URL}", "${URL}?timeout=1",
        "sql://${HOSTS}/x?user=you&dbname=y", "sql://a@b:c@db", "sql:///shop?host=db&port=7"}) {
    const Endpoint ours = source_of(define_source(url, {}, policy), policy);
    const Endpoint theirs =
        load_pipeline(PipelineFlags{"", url, {"docs://d"}, {"t"}}, fake_context()).source.endpoint;
    EXPECT_EQ(to_string(ours), to_string(theirs)) << url;
    EXPECT_EQ(ours.password, theirs.password) << url;
    EXPECT_EQ(ours.settings.duration("timeout"), theirs.settings.duration("timeout")) << url;
  }
}

TEST(Definition, ANewSecretNeverTakesTheNameOfAVariable) {
  const Element document = parsed(R"(
    name: shop
    source: sql://me:hunter2@db/shop
    targets: {a: "docs://me:${SOURCE_PASSWORD}@elsewhere/x"})");
  const LoadPolicy policy{
      {fake_context().connectors, [](const std::string&) { return "the hub's"; }},
      {.variables = {"SOURCE_PASSWORD"}}};
  const Definition definition = define({document}, {}, policy);
  const PipelineConfig config = policy.load(with_secrets(definition, policy.own.connectors)).config;
  EXPECT_EQ(config.source.endpoint.password, "hunter2");
  EXPECT_EQ(config.targets.at(0).endpoint.password, "the hub's");
}

TEST(Definition, AStoredSecretFollowsAChangeOfAtomicity) {
  const LoadPolicy policy = policy_with();
  const Definition stored = define({parsed(R"(
    name: shop
    source: sql://me@db/shop
    targets: {a: "sql://me:hunter2@elsewhere/x"})")},
                                   {}, policy);
  Element document = stored.document;
  tree::put(document, "targets.a.atomicity", tree::scalar("strict"));
  const Definition changed = define({document}, stored, policy);
  const PipelineConfig config = policy.load(with_secrets(changed, policy.own.connectors)).config;
  EXPECT_EQ(config.targets.at(0).atomicity, Atomicity::strict);
  EXPECT_EQ(config.targets.at(0).endpoint.password, "hunter2");
}

TEST(Definition, NoComplaintQuotesAStoredSecret) {
  const Definition stored = define_source("sql://me:hunter2@db/shop");
  for (const std::string key : {"memory", "name", "source.user", "defaults.where"}) {
    Element document = stored.document;
    tree::put(document, key, tree::scalar("${SOURCE_PASSWORD}"));
    EXPECT_THAT(complaints_of([&] { define({document}, stored, policy_with()); }),
                testing::ElementsAre(testing::Not(says("hunter2"))))
        << key;
  }
}

}  // namespace
}  // namespace rowtide::supervisor
