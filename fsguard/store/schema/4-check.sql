-- What a person approved with `fsguard approve --staged` or `--range`. Versions are JSON.
CREATE TABLE approved_blobs (
    path BLOB NOT NULL,
    time REAL NOT NULL,
    old TEXT NOT NULL,
    new TEXT NOT NULL
);
CREATE INDEX approved_blobs_of_path ON approved_blobs (path);

-- Which approved changes name a path, so that `check` never scans the history.
CREATE TABLE approved_paths (
    path TEXT NOT NULL,
    change INTEGER NOT NULL,
    PRIMARY KEY (path, change)
) WITHOUT ROWID;
CREATE INDEX approved_paths_of_change ON approved_paths (change);

CREATE TRIGGER note_approved_paths AFTER INSERT ON changes WHEN new.approved
BEGIN
    INSERT OR IGNORE INTO approved_paths
    SELECT json_extract(value, '$[0]'), new.id FROM json_each(new.plan, '$[0]')
    UNION ALL
    SELECT json_extract(value, '$[3]'), new.id FROM json_each(new.plan, '$[0]')
    WHERE json_extract(value, '$[3]') IS NOT NULL;
END;

CREATE TRIGGER forget_approved_paths AFTER DELETE ON changes WHEN old.approved
BEGIN
    DELETE FROM approved_paths WHERE change = old.id;
END;
