#include "sdk/settings.h"

#include <gmock/gmock.h>

#include "base/problem.h"
#include "sdk/connector.h"

namespace rowtide {
namespace {

using enum SettingSpec::Type;

std::string canonical_of(const SettingSpec& spec, std::string_view typed) {
  Settings settings;
  try {
    settings.set(spec, typed);
  } catch (const Error& error) {
    return error.problem().code;
  }
  return settings.canonical(spec.name);
}

TEST(Settings, ReadValuesAsPeopleTypeThem) {
  const std::vector<std::tuple<SettingSpec::Type, std::string, std::string>> cases{
      {size, "512", "512"},         {size, "1kB", "1024"},
      {size, "1 KIB", "1024"},      {size, "1.5gb", "1610612736"},
      {duration, "30", "30000"},    {duration, "500ms", "500"},
      {duration, "5M", "300000"},   {duration, "0.5s", "500"},
      {boolean, " Yes ", "true"},   {boolean, "OFF", "false"},
      {text, " as is ", " as is "}, {integer, "9223372036854775807", "9223372036854775807"}};
  for (const auto& [type, typed, expected] : cases) {
    EXPECT_EQ(canonical_of({"x", type}, typed), expected) << typed;
  }
  EXPECT_EQ(canonical_of({.name = "x", .type = choice, .choices = {"Full"}}, "fULL"), "Full");
}

TEST(Settings, RefuseWhatIsWrongOrAmbiguous) {
  for (const char* typed : {"", "kB", "-1", "1x", "1,5MB", "10.000", "nan", "inf", "99999999TB"}) {
    EXPECT_EQ(canonical_of({"x", size}, typed), "config.bad_value") << typed;
  }
  EXPECT_EQ(canonical_of({"x", integer}, "1.5"), "config.bad_value");
  EXPECT_EQ(canonical_of({"x", boolean}, "maybe"), "config.bad_value");
}

TEST(Settings, AnErrorGivesTheRangeAndNotTheValue) {
  const SettingSpec spec{.name = "memory", .type = size, .min = 1024, .max = 1 << 30};
  EXPECT_THAT(
      [&] { Settings().set(spec, "hunter2"); },
      testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr("from 1kB to 1GB"),
                                                   testing::Not(testing::HasSubstr("hunter2")))));
}

TEST(Settings, DefaultsAndLists) {
  const std::vector<SettingSpec> specs{{"wait", duration, "", "2s"}, {"hosts", text_list}};
  Settings settings(specs);
  EXPECT_EQ(settings.duration("wait"), std::chrono::seconds(2));
  EXPECT_FALSE(settings.has("hosts"));
  settings.set(specs[1], "a, b");
  EXPECT_THAT(settings.list("hosts"), testing::ElementsAre("a", "b"));
  const std::string two_items = settings.canonical("hosts");
  settings.set_list(specs[1], {"a,b"});
  EXPECT_NE(settings.canonical("hosts"), two_items);
}

TEST(Endpoint, ShowsNoPassword) {
  const Endpoint endpoint{"db", {{"::1", 5}, {"b", {}}}, "me", "hunter2", "shop"};
  EXPECT_EQ(to_string(endpoint), "db://me@[::1]:5,b/shop");
}

}  // namespace
}  // namespace rowtide
