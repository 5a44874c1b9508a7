-- What both Debezium and Rowtide capture. The part after START runs once their snapshots are done.
CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);

CREATE TABLE numbers (
  id int PRIMARY KEY, b boolean, i2 smallint, i8 bigint, o oid, f4 real, f8 double precision,
  fixed numeric(12,2), whole numeric(30), free numeric, cash money, d positive,
  one bit(1), bits bit(11), varbits varbit(20));
INSERT INTO numbers VALUES
  (1, true, -32768, 9223372036854775807, 4294967295, 1.5, 1e100, 10.50, 10::numeric ^ 29, 1.2300,
   '-1234.56', 7, '1', '10000000011', '101'),
  (2, false, 0, -1, 0, 1e-5, 0.001, -0.01, -128, 12000, 0, 1, '0', '00000000000', '0000000001'),
  (3, true, 1, 1, 1, 'NaN', '-Infinity', 1.28, 255, -0.000000123, 1, 1, '1', '00011111111', '1'),
  (4, true, 1, 1, 1, 12345678, 123456.789, 0, 0, 0, 1, 1, '1', '00100000000', '0');
INSERT INTO numbers (id) VALUES (5);

CREATE TABLE words (
  id int PRIMARY KEY, t text, v varchar(20), c char(5), ci citext, raw bytea, j json, jb jsonb,
  u uuid, x xml, m mood, h hstore, l ltree, ts tsvector, address inet, net cidr, mac macaddr,
  span int4range, p point, unknown pg_lsn);
INSERT INTO words VALUES
  (1, E'a "quote", a \\, \t\n\x01\x7f é 語 😀', 'twenty', 'ab', 'MiXed', '\x00fbff10', '{"a":  [1]}',
   '{"b": null}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '<a>b</a>', 'ok', '"k\"1"=>"v,\\"',
   'a.b.c', 'fat cat', '10.0.0.1', '10.0.0.0/8', '08:00:2b:01:02:03', '[1,5)', '(1.5,-2)', '1/A'),
  (2, '', '', '', '', '', '1', '[]', '00000000-0000-0000-0000-000000000000', 'x', 'sad', 'k=>NULL',
   'a', '', '::1', '::/0', 'ff:ff:ff:ff:ff:ff', 'empty', '(0,0)', NULL);
INSERT INTO words (id) VALUES (3);

CREATE TABLE times (
  id int PRIMARY KEY, d date, t0 time(0), t3 time(3), t6 time, s0 timestamp(0), s3 timestamp(3),
  s6 timestamp, z6 timestamptz, z2 timestamptz(2), tz timetz, i interval);
INSERT INTO times VALUES
  (1, '2024-02-29', '23:59:59', '01:02:03.456', '01:02:03.456789', '2024-02-29 01:02:03',
   '2024-02-29 01:02:03.456', '2024-02-29 01:02:03.456789', '2024-02-29 01:02:03.4567+02',
   '2024-02-29 01:02:03.4-05', '01:02:03.12+02', '1 year 2 months 3 days 04:05:06.78'),
  (2, '1969-12-31', '00:00', '00:00', '00:00', '1960-01-01', '1969-12-31 23:59:59.999',
   '1900-01-01 00:00:00.001', '1970-01-01 00:00+00', '0001-01-01 00:00+00', '23:30-05:30',
   '-1 day -00:00:01.5'),
  (3, '9999-12-31', '12:00', '12:00', '12:00', 'infinity', '-infinity', 'infinity', 'infinity',
   '-infinity', '12:00+00', '0');
INSERT INTO times (id) VALUES (4);

CREATE TABLE lists (
  id int PRIMARY KEY, i int[], big bigint[], t text[], n numeric(5,2)[], f float8[], b boolean[],
  d date[], s timestamp[], u uuid[], j jsonb[], m mood[], raw bytea[]);
INSERT INTO lists VALUES
  (1, '{1,NULL,-3}', '{9}', '{"a b",NULL,"\"","NULL"}', '{1.5,NULL}', '{1,2.5}', '{t,f}',
   '{2024-01-01}', '{"2024-01-01 10:00:00.5"}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}',
   '{"{\"a\": 1}"}', '{sad,happy}', '{"\\x0102"}'),
  (2, '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}');

CREATE TABLE defaults (
  id serial, code uuid DEFAULT gen_random_uuid(), n int NOT NULL DEFAULT -5,
  t text DEFAULT 'usual', price numeric(6,2) DEFAULT 1.5, ok boolean NOT NULL DEFAULT true,
  made timestamptz NOT NULL DEFAULT now(), day date DEFAULT '2020-02-03', m mood DEFAULT 'ok',
  j jsonb DEFAULT '{"a": 1}', f float8 DEFAULT 2.5, plain text NOT NULL, whole bigint NOT NULL,
  seen timestamp NOT NULL, cost numeric(4,1) NOT NULL,
  PRIMARY KEY (code, id));
INSERT INTO defaults (plain, whole, seen, cost) VALUES ('a', 1, '2020-01-01', 1), ('b', 2, '2020-01-01', 2);

CREATE TABLE "Odd Name" (name text PRIMARY KEY, email varchar(10), card text, note text, secret text, large text);
ALTER TABLE "Odd Name" ALTER large SET STORAGE EXTERNAL;
INSERT INTO "Odd Name" VALUES
  ('é😀"', 'a@b.c', 'hé😀llo', 'a long note', 'hidden', repeat('x', 5000)),
  ('b', NULL, NULL, NULL, NULL, NULL);

CREATE TABLE whole (id int PRIMARY KEY, v text, large text);
ALTER TABLE whole REPLICA IDENTITY FULL, ALTER large SET STORAGE EXTERNAL;
INSERT INTO whole VALUES (1, 'a', repeat('y', 5000)), (2, 'b', NULL);

CREATE TABLE keyless (n int, v text);
ALTER TABLE keyless REPLICA IDENTITY FULL;
INSERT INTO keyless VALUES (1, 'a'), (2, 'b');

CREATE TABLE last (id int PRIMARY KEY);
INSERT INTO last SELECT generate_series(1, 40);

-- START
CREATE TEMPORARY TABLE copies AS SELECT * FROM numbers; UPDATE copies SET id = id + 10;
INSERT INTO numbers SELECT * FROM copies; DROP TABLE copies;
UPDATE words SET id = id;
UPDATE times SET id = id;
UPDATE lists SET id = id;
DELETE FROM numbers WHERE id = 1;
UPDATE numbers SET id = 100 WHERE id = 2;

INSERT INTO defaults (plain, whole, seen, cost) VALUES ('c', 3, '2020-01-01', 3);
UPDATE defaults SET t = NULL, day = NULL WHERE id = 1;
DELETE FROM defaults WHERE id = 2;

UPDATE "Odd Name" SET note = 'short' WHERE name <> 'b';
UPDATE "Odd Name" SET name = 'c' WHERE name = 'b';

UPDATE whole SET v = 'changed' WHERE id = 1;
UPDATE whole SET id = 3 WHERE id = 2;
DELETE FROM whole WHERE id = 1;
ALTER TABLE whole ADD added int;
INSERT INTO whole VALUES (4, 'd', NULL, 4);
ALTER TABLE whole DROP v, ALTER added TYPE bigint;
INSERT INTO whole VALUES (5, NULL, 5);

INSERT INTO keyless VALUES (3, 'c');
UPDATE keyless SET v = 'changed' WHERE n = 1;
DELETE FROM keyless WHERE n = 2;
TRUNCATE keyless;

INSERT INTO last VALUES (0);
