-- The baseline: each protected file as it is expected to be. A link's text stands for its digest.
CREATE TABLE baseline (
    path BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    digest BLOB NOT NULL,
    size INTEGER NOT NULL,
    mode INTEGER,
    executable INTEGER NOT NULL,
    content BLOB
);

-- One row if there is a baseline: the last change that it has taken in, and its notes as JSON.
CREATE TABLE baseline_mark (change INTEGER NOT NULL, notes TEXT NOT NULL);

CREATE INDEX approvals_in_order ON changes (id) WHERE approved;

-- The plans of approved changes that left the journal before the baseline took them in.
CREATE TABLE dropped_approvals (id INTEGER PRIMARY KEY, time REAL NOT NULL, plan TEXT NOT NULL);

CREATE TRIGGER keep_dropped_approvals BEFORE DELETE ON changes
WHEN old.approved AND old.id > (SELECT change FROM baseline_mark) AND length(old.plan) < 16384
BEGIN
    INSERT OR REPLACE INTO dropped_approvals VALUES (old.id, old.time, old.plan);
    DELETE FROM dropped_approvals
    WHERE id <= (SELECT id FROM dropped_approvals ORDER BY id DESC LIMIT 1 OFFSET 1000);
END;
