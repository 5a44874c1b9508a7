#include <fmt/core.h>
#include <rapidcheck.h>

#include <cmath>

#include "mapping/decimal.h"
#include "mapping/fixture.h"

namespace rowtide {
namespace {

Mapping retyped(const std::string& from, const std::string& to, IfUnfit if_unfit = {}) {
  return mapping_of(table_of({column_of("id", "int32"), column_of("v", from)}),
                    {.columns = {{.column = "v", .type = to, .if_unfit = if_unfit}}});
}

// The mapped value, with a * if it was adjusted, or else "refused".
std::string mapped(const Mapping& mapping, const std::string& value) {
  const Rows rows = rows_of({{"1", value}});
  const MappedRows result = RowMapper(mapping).map(rows);
  if (!result.refused.empty()) return "refused";
  return texts_of(result.rows)[0][1] + (result.adjusted.empty() ? "" : "*");
}

struct Retyping {
  std::string from;
  std::string to;
  std::string codes;
  std::vector<std::pair<std::string, std::string>> values;
  IfUnfit if_unfit = IfUnfit::refuse;
};

void expect_all(const std::vector<Retyping>& cases) {
  for (const Retyping& retyping : cases) {
    SCOPED_TRACE(retyping.from + " to " + retyping.to);
    const Mapping mapping = retyped(retyping.from, retyping.to, retyping.if_unfit);
    EXPECT_EQ(codes_of(mapping), retyping.codes);
    for (const auto& [value, expected] : retyping.values) {
      EXPECT_EQ(mapped(mapping, value), expected) << value;
    }
  }
}

TEST(Conversion, Numbers) {
  expect_all({
      {"int16", "int64", "", {{"-5", "-5"}}},
      {"int64", "int16", "narrower_range", {{"-32768", "-32768"}, {"32768", "refused"}}},
      {"int32", "decimal(12,2)", "", {{"7", "7.00"}}},
      {"int32", "float64", "", {{"2147483647", "2147483647"}}},
      {"int32", "float32", "float_precision", {{"16777217", "1.6777216e+07"}}},
      {"boolean", "int16", "", {{"t", "1"}, {"f", "0"}}},
      {"int32", "boolean", "conversion", {{"1", "t"}, {"2", "refused"}}},
      {"decimal(4,0)", "int16", "", {{"9999", "9999"}, {"NaN", "refused"}}},
      {"decimal",
       "int16",
       "rounding narrower_range",
       {{"-2.5", "-3"}, {"-0.4", "0"}, {"32767.5", "refused"}, {"Infinity", "refused"}}},
      {"decimal(5,3)",
       "decimal(4,2)",
       "rounding narrower_range",
       {{"9.995", "10.00"}, {"99.995", "refused"}, {"NaN", "NaN"}}},
      {"decimal", "decimal(2,-2)", "rounding narrower_range", {{"150", "200"}, {"9", "0"}}},
      {"decimal",
       "decimal(3)",
       "narrower_range",
       {{"0.0012300", "0.0012300"}, {"1001", "refused"}}},
      {"float64", "decimal", "", {{"1.5e+21", "1500000000000000000000"}, {"-1e-05", "-0.00001"}}},
      {"float32", "float64", "", {{"0.1", "0.1"}}},
      {"float64",
       "float32",
       "float_precision narrower_range",
       {{"0.123456789", "0.12345679"},
        {"1e+39", "refused"},
        {"-1e-60", "-0"},
        {"NaN", "NaN"},
        {"-Infinity", "-Infinity"}}},
  });
}

TEST(Conversion, DatesAndTimes) {
  expect_all({
      {"timestamp",
       "timestamp(3)",
       "time_precision",
       {{"2024-02-03 04:05:06.789123", "2024-02-03 04:05:06.789123"}}},
      {"timestamp",
       "date",
       "time_dropped",
       {{"0044-03-15 12:00:00 BC", "0044-03-15 BC"}, {"infinity", "infinity"}}},
      {"timestamp",
       "time",
       "date_dropped",
       {{"2024-02-03 04:05:06.5", "04:05:06.5"}, {"infinity", "refused"}}},
      {"timestamptz",
       "timestamp",
       "zone_dropped",
       {{"2024-02-03 04:05:06+00", "2024-02-03 04:05:06"}}},
      {"date", "timestamptz(0)", "zone_assumed", {{"2024-02-03", "2024-02-03 00:00:00+00"}}},
      {"time", "timestamp", "", {{"24:00:00", "1970-01-02 00:00:00"}}},
      {"text",
       "timestamptz",
       "conversion",
       {{"2024-3-1T1:00+0230", "2024-02-29 22:30:00+00"}, {"2023-02-29", "refused"}}},
  });
}

TEST(Conversion, TextBytesAndArrays) {
  expect_all({
      {"text", "text(2)", "narrower_length", {{"éé", "éé"}, {"ab ", "refused"}}},
      {"char(4)", "text(2)", "narrower_length", {{"a   ", "a "}, {"abc ", "refused"}}},
      {"text(2)", "char(2)", "padding", {{"a", "a"}}},
      {"int32[]", "text", "", {{"{1,2}", "{1,2}"}}},
      {"text",
       "int32",
       "conversion narrower_range",
       {{" +007", "7"}, {"1.5", "refused"}, {"", "refused"}}},
      {"text",
       "uuid",
       "conversion",
       {{"123E4567E89B12D3A456426614174000", "123e4567-e89b-12d3-a456-426614174000"},
        {"1", "refused"}}},
      {"text", "json", "conversion", {{"{", "{"}}},
      {"text", "bytes", "", {{"ab", "\\x6162"}}},
      {"timestamp[]",
       "date[]",
       "time_dropped",
       {{R"([0:0][1:2]={{"2024-02-03 04:05:06",NULL}})", "[0:0][1:2]={{2024-02-03,NULL}}"},
        {"{}", "{}"}}},
      {"int64[]",
       "int16[]",
       "narrower_range",
       {{"{{1},{2}}", "{{1},{2}}"}, {"{1,99999}", "refused"}}},
      {"uuid", "int64", "!bad_conversion"},
      {"date", "time", "!bad_conversion"},
      {"int32", "int32[]", "!bad_conversion"},
      {"text", "quirky", "quirk"},
      {"text", "unknown", "!bad_type"},
  });
  EXPECT_THROW(retyped("text", "unreachable"), Error);
}

TEST(Conversion, IfUnfit) {
  using enum IfUnfit;
  expect_all({
      {"int64", "int16", "if_unfit_null", {{"1", "1"}, {"99999", "NULL*"}, {"NULL", "NULL"}}, null},
      {"int64", "int16", "if_unfit_clamp", {{"-99999", "-32768*"}}, clamp},
      {"decimal",
       "decimal(4,2)",
       "rounding if_unfit_clamp",
       {{"100", "99.99*"}, {"-Infinity", "-99.99*"}},
       clamp},
      {"decimal", "decimal(2,4)", "rounding if_unfit_clamp", {{"1", "0.0099*"}}, clamp},
      {"float64",
       "float32",
       "float_precision if_unfit_clamp",
       {{"-1e+39", "-3.4028235e+38*"}},
       clamp},
      {"text", "text(2)", "if_unfit_cut", {{"é😀x", "é😀*"}}, cut},
      {"text[]", "text(2)[]", "if_unfit_cut", {{R"({"a b",c})", R"({"a ",c}*)"}}, cut},
      {"bytes", "bytes(1)", "if_unfit_cut", {{"\\x00ff", "\\x00*"}}, cut},
      {"text", "text(2)", "!bad_if_unfit", {}, clamp},
      {"int64", "int16", "!bad_if_unfit", {}, cut},
  });
}

TEST(Conversion, ValueTypeDescribesWhatTheWriterGets) {
  EXPECT_EQ(*retyped("boolean", "int32").target.columns[1].value_type, type_of("int32"));
  EXPECT_EQ(*retyped("uuid", "text").target.columns[1].value_type, type_of("uuid"));
  EXPECT_EQ(*retyped("uuid", "text(3)", IfUnfit::cut).target.columns[1].value_type,
            type_of("text"));
}

TEST(Conversion, Widens) {
  for (const auto& [narrower, wider] :
       std::vector<std::pair<const char*, const char*>>{{"int16", "int64"},
                                                        {"int32", "decimal"},
                                                        {"text(2)", "text"},
                                                        {"text(2)[]", "text(3)[]"},
                                                        {"decimal(5,2)", "decimal(6,2)"},
                                                        {"decimal(5,2)", "decimal"},
                                                        {"time(0)", "time(3)"}}) {
    EXPECT_TRUE(widens(type_of(narrower), type_of(wider))) << narrower;
    EXPECT_FALSE(widens(type_of(wider), type_of(narrower))) << narrower;
  }
  EXPECT_FALSE(widens(type_of("decimal(5,2)"), type_of("decimal(9,4)")));
  EXPECT_FALSE(widens(type_of("float32"), type_of("float64")));
  EXPECT_FALSE(widens(type_of("char(2)"), type_of("char(3)")));
}

std::string decimal_of(std::int64_t units, int scale) {
  std::string text;
  EXPECT_TRUE(write_decimal(text, fmt::format("{}e{}", units, -scale)));
  return text;
}

TEST(Decimal, OrdersAndRoundsAsIntegersDo) {
  EXPECT_TRUE(rc::check([](std::int32_t a, std::int32_t b) {
    const int scale = *rc::gen::inRange(-3, 12);
    const std::string left = decimal_of(a, scale);
    const std::string right = decimal_of(std::int64_t{b} * 10, scale + 1);
    RC_ASSERT_FALSE((Decimal(left) <=> Decimal(right)) != (a <=> b));

    std::string rounded;
    write_rounded(rounded, Decimal(left), scale - 2);
    RC_ASSERT(rounded == decimal_of(std::llround(a / 100.0), scale - 2));
  }));
}

TEST(Conversion, NoWarningMeansNoLoss) {
  const std::vector<std::string> types{"int16",         "int32",   "int64",        "float32",
                                       "float64",       "decimal", "decimal(4,0)", "decimal(5,0)",
                                       "decimal(12,2)", "text(6)"};
  EXPECT_TRUE(rc::check([&](std::int64_t bits) {
    const std::string value = std::to_string(bits >> *rc::gen::inRange(0, 64));
    for (const std::string& from : types) {
      const std::string held = mapped(retyped("int64", from), value);
      for (const std::string& to : types) {
        const Mapping there = retyped(from, to);
        if (held == "refused" || !there.checks.empty()) continue;
        RC_ASSERT(mapped(retyped(to, from), mapped(there, held)) == held);
      }
    }
  }));
}

}  // namespace
}  // namespace rowtide
