-- Redshift's system views and functions. tables.py describes the comments that they read.

CREATE FUNCTION standin.version() RETURNS text IMMUTABLE
  RETURN 'PostgreSQL 8.0.2 on i686-pc-linux-gnu, compiled by GCC gcc (GCC) 3.4.2, Redshift 1.0.0';
CREATE FUNCTION standin.db_collation() RETURNS varchar IMMUTABLE RETURN 'case_sensitive';
CREATE FUNCTION standin.current_namespace() RETURNS varchar STABLE
  RETURN (SELECT md5(system_identifier::text)::uuid::varchar FROM pg_control_system());
CREATE FUNCTION standin.obj_description(oid, name) RETURNS text STABLE
  RETURN nullif(jsonb_in(obj_description($1, $2)::cstring) ->> 'comment', '');
CREATE FUNCTION standin.pg_last_copy_count() RETURNS bigint STABLE
  RETURN coalesce(nullif(current_setting('standin.last_copy_count', true), ''), '0')::bigint;

-- Names of more than 63 bytes.
CREATE TABLE standin.long_names (stored name, whole text);
CREATE FUNCTION standin.stored_name(text) RETURNS name IMMUTABLE
  RETURN CASE WHEN octet_length($1) > 63 THEN 'long_' || md5($1) ELSE $1 END;
CREATE FUNCTION standin.remember(text) RETURNS void SECURITY DEFINER LANGUAGE sql
  AS 'INSERT INTO standin.long_names VALUES (standin.stored_name($1), $1)';
CREATE FUNCTION standin.long_name(name) RETURNS text STABLE
  RETURN (SELECT whole FROM standin.long_names WHERE stored = $1 LIMIT 1);
CREATE FUNCTION standin.whole_name(name) RETURNS text STABLE
  RETURN CASE WHEN $1 LIKE 'long\_%' THEN coalesce(standin.long_name($1), $1::text) ELSE $1::text END;

-- A name inside a string is folded even where it is quoted.
CREATE FUNCTION standin.table_named(text) RETURNS regclass STABLE
  RETURN (SELECT string_agg(quote_ident(standin.stored_name(lower(part COLLATE "C"))), '.')
          FROM unnest(parse_ident($1)) part)::regclass;
CREATE FUNCTION standin.has_table_privilege(text, text) RETURNS boolean STABLE
  RETURN has_table_privilege(standin.table_named($1), $2);
CREATE FUNCTION standin.has_table_privilege(oid, text) RETURNS boolean STABLE
  RETURN has_table_privilege($1, $2);
CREATE FUNCTION standin.has_table_privilege(name, text, text) RETURNS boolean STABLE
  RETURN has_table_privilege($1, standin.table_named($2), $3);
CREATE FUNCTION standin.has_table_privilege(name, oid, text) RETURNS boolean STABLE
  RETURN has_table_privilege($1, $2, $3);
CREATE FUNCTION standin.has_schema_privilege(text, text) RETURNS boolean STABLE
  RETURN has_schema_privilege(standin.stored_name($1)::text, $2);
CREATE FUNCTION standin.has_schema_privilege(name, text, text) RETURNS boolean STABLE
  RETURN has_schema_privilege($1, standin.stored_name($2)::text, $3);

CREATE VIEW standin.pg_user AS SELECT usename, usesysid::integer, usecreatedb, usesuper FROM pg_user;

CREATE VIEW standin.pg_stat_activity AS
  SELECT datid, datname, pid AS procpid, usesysid::integer, usename, query_start
  FROM pg_stat_activity WHERE backend_type = 'client backend';

CREATE VIEW standin.pg_namespace AS
  SELECT oid, standin.whole_name(nspname) AS nspname, nspowner::integer
  FROM pg_namespace WHERE nspname <> 'standin';

CREATE VIEW standin.definitions AS
  SELECT c.oid, relnamespace, relowner, relkind, relpersistence,
         standin.whole_name(nspname) AS schema_name, standin.whole_name(relname) AS table_name,
         jsonb_in(description::cstring) AS definition
  FROM pg_description JOIN pg_class c ON c.oid = objoid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE objoid >= 16384 AND classoid = 'pg_class'::regclass AND relkind = 'r';

CREATE VIEW standin.column_definitions AS
  SELECT d.*, attnum, atttypid, atttypmod, attnotnull, part, part ->> 'name' AS column_name
  FROM standin.definitions d CROSS JOIN jsonb_array_elements(definition -> 'columns') part
  JOIN pg_attribute ON attrelid = d.oid AND attname = standin.stored_name(part ->> 'name');

CREATE VIEW standin.pg_class AS
  SELECT oid, table_name AS relname, relnamespace, relowner::integer, relkind,
         CASE definition ->> 'dist_style' WHEN 'EVEN' THEN 0 WHEN 'KEY' THEN 1 WHEN 'ALL' THEN 8
                                          ELSE 9 END::smallint AS reldiststyle
  FROM standin.definitions;

CREATE VIEW standin.pg_constraint AS
  SELECT key ->> 'name' AS conname, relnamespace AS connamespace,
         (key ->> 'kind')::"char" AS contype, d.oid AS conrelid,
         ARRAY(SELECT attnum FROM jsonb_array_elements_text(key -> 'columns') WITH ORDINALITY k (name, at)
               JOIN pg_attribute ON attrelid = d.oid AND attname = standin.stored_name(name)
               ORDER BY at) AS conkey
  FROM standin.definitions d CROSS JOIN jsonb_array_elements(definition -> 'keys') key;

CREATE VIEW standin.pg_table_def AS
  SELECT schema_name AS schemaname, table_name AS tablename, column_name AS "column",
         CASE atttypid WHEN 'bytea'::regtype THEN format('binary varying(%s)', part #>> '{type,size}')
                       WHEN 'jsonb'::regtype THEN 'super'
                       ELSE format_type(atttypid, atttypmod) END AS type,
         coalesce(lower(nullif(part ->> 'encoding', '')), 'none') AS encoding,
         definition ->> 'dist_key' = column_name AS distkey,
         coalesce((SELECT at::integer
                   FROM jsonb_array_elements_text(definition -> 'sort_key') WITH ORDINALITY k (name, at)
                   WHERE name = column_name), 0) AS sortkey,
         attnotnull AS "notnull"
  FROM standin.column_definitions WHERE pg_table_is_visible(oid);

CREATE VIEW standin.svv_redshift_columns AS
  SELECT current_database()::text AS database_name, schema_name, table_name, column_name,
         coalesce(definition ->> 'dist_key' = column_name, false) AS distkey,
         coalesce((SELECT at::integer
                   FROM jsonb_array_elements_text(definition -> 'sort_key') WITH ORDINALITY k (name, at)
                   WHERE name = column_name), 0) AS sortkey
  FROM standin.column_definitions
  WHERE has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, REFERENCES');

CREATE VIEW standin.svv_tables AS
  SELECT current_database()::text AS table_catalog, schema_name AS table_schema, table_name,
         CASE relpersistence WHEN 't' THEN 'LOCAL TEMPORARY' ELSE 'BASE TABLE' END AS table_type
  FROM standin.definitions
  WHERE has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, REFERENCES');

CREATE VIEW standin.svv_columns AS
  SELECT current_database()::text AS table_catalog, schema_name AS table_schema, table_name,
         column_name, attnum::integer AS ordinal_position,
         nullif(part ->> 'default', '') AS column_default,
         CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,
         CASE atttypid WHEN 'bytea'::regtype THEN 'binary varying' WHEN 'jsonb'::regtype THEN 'super'
                       ELSE format_type(atttypid, NULL) END AS data_type,
         CASE WHEN part #>> '{type,name}' IN ('varchar', 'char', 'varbyte')
              THEN (part #> '{type,size}')::integer END AS character_maximum_length,
         information_schema._pg_numeric_precision(atttypid, atttypmod) AS numeric_precision,
         information_schema._pg_numeric_scale(atttypid, atttypmod) AS numeric_scale,
         NULL::text AS collation_name, NULL::text AS remarks
  FROM standin.column_definitions
  WHERE has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, REFERENCES');

CREATE VIEW standin.tables AS TABLE standin.svv_tables;
CREATE VIEW standin.columns AS TABLE standin.svv_columns;

-- In these two, a user who is no superuser sees only its own rows.
CREATE FUNCTION standin.may_see(name) RETURNS boolean STABLE
  RETURN $1 = current_user OR current_setting('is_superuser') = 'on';

CREATE VIEW standin.svv_transactions AS
  SELECT usename::text AS txn_owner, datname::text AS txn_db, backend_xid::text::bigint AS xid, pid,
         xact_start::timestamp AS txn_start, mode AS lock_mode, locktype AS lockable_object_type,
         relation::integer, granted
  FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE standin.may_see(usename)
    AND (locktype = 'transactionid' OR relation IN (SELECT oid FROM standin.definitions));

CREATE TABLE standin.load_errors (
  user_name name, session_id integer, file_name char(256), line_number bigint,
  column_name char(127), column_type char(10), column_length char(10), error_code integer,
  error_message char(512), start_time timestamp DEFAULT now(), query_id bigserial
);
CREATE FUNCTION standin.keep_load_error(name, integer, text, bigint, text, text, text, integer, text)
  RETURNS void LANGUAGE sql
  AS 'INSERT INTO standin.load_errors
      VALUES ($1, $2, left($3, 256), $4, $5, left($6, 10), $7, $8, left($9, 512))';

CREATE VIEW standin.sys_load_error_detail AS
  SELECT usesysid::integer AS user_id, query_id, query_id AS transaction_id, session_id,
         current_database()::char(64) AS database_name, 0 AS table_id, start_time, file_name,
         line_number, column_name, column_type, column_length, 0 AS "position", error_code,
         error_message
  FROM standin.load_errors JOIN pg_user ON usename = user_name WHERE standin.may_see(user_name);

GRANT SELECT ON ALL TABLES IN SCHEMA standin TO PUBLIC;
ANALYZE;
