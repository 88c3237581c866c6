-- Owned by internal/change.
CREATE INDEX stranded_runs ON runs (approval_id) WHERE outcome ->> 'needs_recovery';

-- Owned by internal/domain/savepoints. The blocks that a manifest names are in the store beside this database.
CREATE TABLE savepoints (
    seq        INTEGER PRIMARY KEY, -- the order of arrival, whatever the clock did
    id         TEXT NOT NULL UNIQUE,
    change_id  TEXT NOT NULL, -- empty for an import
    project_id TEXT NOT NULL,
    home       TEXT NOT NULL, -- the checkout from which it was asked for
    name       TEXT NOT NULL,
    safety     INTEGER NOT NULL,
    keep       INTEGER NOT NULL,
    manifest   TEXT           -- NULL once a safety savepoint has been removed, which tells it from one that was never finished
) STRICT;
CREATE INDEX savepoints_by_project ON savepoints (project_id);

-- The baseline has no row.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    home        TEXT NOT NULL,
    forked_from TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;

CREATE TABLE session_savepoints (
    session_id   TEXT NOT NULL,
    savepoint_id TEXT NOT NULL REFERENCES savepoints (id),
    PRIMARY KEY (session_id, savepoint_id)
) STRICT;
CREATE INDEX sessions_by_savepoint ON session_savepoints (savepoint_id);

CREATE TABLE current_sessions (
    home       TEXT PRIMARY KEY,
    session_id TEXT NOT NULL
) STRICT;
