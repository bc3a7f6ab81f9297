-- Format 1 of entries, ranges and rules. Users hold such rows for years: every release must read this file as it is.
-- NOW_MICROS stands for the time of the test, since an entry older than its ttl is a miss.

CREATE TYPE user (
  id bigint,
  roles frozen<set<text>>,
  since timestamp
);

CREATE TYPE offer (
  title text,
  tags frozen<list<text>>
);

CREATE TYPE visit (
  day date,
  page text
);

CREATE TABLE cqlform_fallback (
  topic text,
  method text,
  id text,
  mode text,
  reason text,
  author text,
  set_at timestamp,
  since timestamp,
  until timestamp,
  position bigint,
  PRIMARY KEY (topic, method, id)
);

CREATE TABLE get_offer (
  key blob,
  arg_1 frozen<user>,
  arg_2 int,
  value frozen<offer>,
  stored_at timestamp,
  layout blob,
  PRIMARY KEY (key)
) WITH default_time_to_live = 2592000
  AND compaction = {'class': 'LeveledCompactionStrategy', 'unchecked_tombstone_compaction': 'true'}
  AND compression = {'class': 'ZstdCompressor'}
  AND comment = 'cqlform fallback: get_offer';

CREATE TABLE get_visits (
  key blob,
  arg_1 text STATIC,
  span bigint,
  position date,
  ordinal int,
  last_position date,
  value frozen<visit>,
  stored_at timestamp,
  layout blob,
  PRIMARY KEY (key, span, position, ordinal)
) WITH CLUSTERING ORDER BY (span DESC, position ASC, ordinal ASC)
  AND default_time_to_live = 2592000
  AND compaction = {'class': 'LeveledCompactionStrategy', 'unchecked_tombstone_compaction': 'true'}
  AND compression = {'class': 'ZstdCompressor'}
  AND comment = 'cqlform fallback: get_visits';

INSERT INTO get_offer JSON '{"key": "0x9c06ba5ac365050b49dcf718a1331c485110e43d3484f2844c17d788490bd480", "arg_1": {"id": 1, "roles": ["a", "b"], "since": "1970-01-01 00:00:00.005Z"}, "arg_2": 7, "layout": "0x01529558eac68d91d2", "stored_at": "2027-01-02 08:43:23.060Z", "value": {"title": "Tea", "tags": []}}';
INSERT INTO get_visits JSON '{"key": "0x9709202e090a03088c3ba9a1655fbbf46bfcf286653b4e0621991dd584d7001e", "span": NOW_MICROS, "position": "2026-01-01", "ordinal": 0, "arg_1": "ann", "last_position": "2026-01-31", "layout": "0x01a6ec8a9f3f8fc3a8", "stored_at": "2027-01-02 08:43:23.077Z", "value": null}';
INSERT INTO get_visits JSON '{"key": "0x9709202e090a03088c3ba9a1655fbbf46bfcf286653b4e0621991dd584d7001e", "span": 0, "position": "2026-01-02", "ordinal": 0, "arg_1": "ann", "last_position": null, "layout": null, "stored_at": null, "value": {"day": "2026-01-02", "page": "z"}}';
INSERT INTO get_visits JSON '{"key": "0x9709202e090a03088c3ba9a1655fbbf46bfcf286653b4e0621991dd584d7001e", "span": 0, "position": "2026-01-02", "ordinal": 1, "arg_1": "ann", "last_position": null, "layout": null, "stored_at": null, "value": {"day": "2026-01-02", "page": "a"}}';
INSERT INTO cqlform_fallback (topic, method, id, mode, reason, author, set_at)
  VALUES ('rules.v1', 'get_offer', 'mode', 'reversed', 'overloaded', 'ops@example', '2026-03-01T10:00Z');
INSERT INTO cqlform_fallback (topic, method, id, since, until, reason, author, set_at)
  VALUES ('rules.v1', 'get_offer', '2026-03-01T08:00:00.000Z/2026-03-01T09:00:00.000Z', '2026-03-01T08:00Z', '2026-03-01T09:00Z', 'wrong prices', 'ops@example', '2026-03-01T10:00Z');
INSERT INTO cqlform_fallback (topic, method, id, position) VALUES ('warm-ups.v1', 'get_offer', 'nightly', 12);
