-- Makes PostgreSQL's types behave as Redshift's. VARBYTE is bytea, and SUPER is jsonb.
-- This file and catalog.sql are run in template1, so every database has them.

CREATE SCHEMA standin;
GRANT USAGE ON SCHEMA standin TO PUBLIC;
GRANT CREATE ON SCHEMA public TO PUBLIC;

-- Comparisons ignore trailing blanks. PostgreSQL has no operators of varchar's own, so these win.
-- They are inlined, which leaves hash joins possible.
DO $$
DECLARE
  operator text; name text; other text;
BEGIN
  FOR operator, name IN
    VALUES ('=', 'eq'), ('<>', 'ne'), ('<', 'lt'), ('<=', 'le'), ('>', 'gt'), ('>=', 'ge')
  LOOP
    FOREACH other IN ARRAY '{"varchar, varchar", "varchar, text", "text, varchar"}'::text[] LOOP
      EXECUTE format('CREATE FUNCTION standin.%s(%s) RETURNS boolean IMMUTABLE
                      RETURN rtrim($1::text) %s rtrim($2::text)', name, other, operator);
      EXECUTE format('CREATE OPERATOR pg_catalog.%s (FUNCTION = standin.%s, LEFTARG = %s)',
                     operator, name, replace(other, ', ', ', RIGHTARG = '));
    END LOOP;
  END LOOP;
END $$;

CREATE FUNCTION standin.joined(varchar, varchar) RETURNS varchar IMMUTABLE
  RETURN $1::text || $2::text;
CREATE OPERATOR pg_catalog.|| (FUNCTION = standin.joined, LEFTARG = varchar, RIGHTARG = varchar);

-- Strings convert to other types unasked. As SUPER they stay strings; as VARBYTE, their own bytes.
DO $$
DECLARE
  source text; target text;
BEGIN
  FOREACH source IN ARRAY '{text, varchar}'::text[] LOOP
    FOREACH target IN ARRAY
      '{int2, int4, int8, numeric, float4, float8, date, time, timetz, timestamp, timestamptz}'::text[]
    LOOP
      EXECUTE format('CREATE CAST (%s AS %s) WITH INOUT AS ASSIGNMENT', source, target);
    END LOOP;
    EXECUTE format($sql$
      CREATE FUNCTION standin.as_super(%1$s) RETURNS jsonb STABLE RETURN to_jsonb($1);
      CREATE CAST (%1$s AS jsonb) WITH FUNCTION standin.as_super(%1$s) AS ASSIGNMENT;
      CREATE FUNCTION standin.as_varbyte(%1$s) RETURNS bytea STABLE RETURN convert_to($1, 'UTF8');
      CREATE CAST (%1$s AS bytea) WITH FUNCTION standin.as_varbyte(%1$s) AS ASSIGNMENT$sql$, source);
  END LOOP;
END $$;

CREATE FUNCTION standin.as_varchar(bytea) RETURNS varchar STABLE RETURN convert_from($1, 'UTF8');
CREATE CAST (bytea AS varchar) WITH FUNCTION standin.as_varchar(bytea) AS ASSIGNMENT;
CREATE FUNCTION standin.as_varchar(jsonb) RETURNS varchar IMMUTABLE
  RETURN CASE WHEN jsonb_typeof($1) NOT IN ('object', 'array') THEN $1 #>> '{}' END;
CREATE CAST (jsonb AS varchar) WITH FUNCTION standin.as_varchar(jsonb) AS ASSIGNMENT;

-- Only a literal, which is text here, can be read as a boolean, and no boolean becomes a string.
CREATE CAST (text AS boolean) WITH INOUT AS ASSIGNMENT;
CREATE FUNCTION standin.as_boolean(varchar) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN RAISE cannot_coerce USING MESSAGE = 'cannot cast type character varying to boolean'; END $$;
CREATE CAST (varchar AS boolean) WITH FUNCTION standin.as_boolean(varchar);
CREATE FUNCTION standin.as_varchar(boolean) RETURNS varchar LANGUAGE plpgsql AS $$
  BEGIN RAISE cannot_coerce USING MESSAGE = 'cannot cast type boolean to character varying'; END $$;
UPDATE pg_cast SET castfunc = 'standin.as_varchar(boolean)'::regprocedure
WHERE castsource = 'boolean'::regtype AND casttarget = 'varchar'::regtype;

CREATE FUNCTION standin.compact(jsonb) RETURNS text IMMUTABLE
  RETURN regexp_replace($1::text, '("(?:[^"\\]|\\.)*")| ', '\1', 'g');

CREATE FUNCTION standin.within_super_limits(value jsonb) RETURNS boolean IMMUTABLE
  RETURN CASE WHEN octet_length(value::text) < 2000 THEN true ELSE
    octet_length(value::text) <= 16 * 1024 * 1024
    AND NOT jsonb_path_exists(value, 'strict $.**{1000} ? (@.type() == "array" || @.type() == "object")')
    AND NOT EXISTS (SELECT FROM jsonb_path_query(value, 'strict $.** ? (@.type() == "string")') part
                    WHERE octet_length(part #>> '{}') > 65535) END
    OR value IS NULL;

-- A number with an exponent, or with more than 38 digits, becomes a double.
CREATE FUNCTION standin.json_parse(source text) RETURNS jsonb IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  value jsonb;
BEGIN
  IF source ~ '[0-9.]{39}|[0-9][eE]' THEN
    SELECT string_agg(CASE WHEN part ~ '^-?[0-9]' AND part ~ '[eE]|([0-9]\.?){39}'
                           THEN part::float8::text ELSE part END, '') INTO source
    FROM (SELECT (regexp_matches(source, '"(?:[^"\\]|\\.)*"|-?[0-9][-+.0-9eE]*|.', 'g'))[1]) parts (part);
  END IF;
  value := jsonb_in(source::cstring);
  IF NOT standin.within_super_limits(value) THEN
    RAISE data_exception USING MESSAGE = 'JSON_PARSE() error: the value exceeds the limits of SUPER';
  END IF;
  RETURN value;
END $$;

CREATE FUNCTION standin.json_serialize(value jsonb) RETURNS varchar STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF octet_length(standin.compact(value)) > 65535 THEN
    RAISE internal_error USING MESSAGE = 'SUPER value exceeds export size.';
  END IF;
  RETURN standin.compact(value);
END $$;

CREATE FUNCTION standin.json_serialize_to_varbyte(jsonb) RETURNS bytea STABLE
  RETURN convert_to(standin.compact($1), 'UTF8');
CREATE FUNCTION standin.json_typeof(jsonb) RETURNS varchar IMMUTABLE RETURN jsonb_typeof($1);
CREATE FUNCTION standin.from_hex(text) RETURNS bytea IMMUTABLE
  RETURN decode(repeat('0', length($1) % 2) || $1, 'hex');
CREATE FUNCTION standin.to_hex(bytea) RETURNS varchar IMMUTABLE RETURN encode($1, 'hex');
CREATE FUNCTION standin.len(text) RETURNS integer IMMUTABLE RETURN length($1);
CREATE FUNCTION standin.len(bytea) RETURNS integer IMMUTABLE RETURN length($1);
CREATE FUNCTION standin.substring(text, integer, integer DEFAULT NULL) RETURNS varchar IMMUTABLE
  RETURN CASE WHEN $3 IS NULL THEN substr($1, $2) ELSE substr($1, $2, $3) END;
CREATE FUNCTION standin.substring(bytea, integer, integer) RETURNS bytea IMMUTABLE
  RETURN substr($1, $2, $3);
CREATE FUNCTION standin.getdate() RETURNS timestamp STABLE RETURN statement_timestamp();
CREATE FUNCTION standin.dateadd(text, bigint, timestamp) RETURNS timestamp STABLE
  RETURN $3 + ($2::text || ' ' || $1)::interval;
