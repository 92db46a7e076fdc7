-- A call that an agent's own tool carries out, between the hook before it and the hook after.
-- The old content is in held/KEY. Once over, only a shell call that undo cannot cover keeps its row.
CREATE TABLE host_calls (
    id INTEGER PRIMARY KEY,
    key TEXT UNIQUE,
    time REAL NOT NULL,
    session TEXT NOT NULL,
    programs TEXT NOT NULL,
    gap TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    plan TEXT NOT NULL,
    details TEXT NOT NULL
);

CREATE TRIGGER bound_host_calls AFTER INSERT ON host_calls WHEN new.id % 100 = 0
BEGIN
    DELETE FROM host_calls WHERE id <= new.id - 5000 AND key IS NULL;
END;
