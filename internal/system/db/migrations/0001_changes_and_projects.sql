-- Times are Unix milliseconds.

-- Owned by internal/change.
CREATE TABLE approvals (
    id          TEXT PRIMARY KEY,
    request_id  TEXT NOT NULL,
    digest      TEXT NOT NULL,
    project_id  TEXT NOT NULL,
    undoes      TEXT NOT NULL,
    review      TEXT NOT NULL, -- what a person is shown, masked
    plan        TEXT NOT NULL, -- what runs, with real bytes
    proposed_by TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    status      TEXT NOT NULL,
    decided_by  TEXT,
    decided_at  INTEGER,
    reason      TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX approvals_by_status ON approvals (status, expires_at);
CREATE INDEX approvals_by_project ON approvals (project_id, created_at);
CREATE INDEX approvals_by_undoes ON approvals (undoes);

CREATE TRIGGER plans_are_immutable BEFORE UPDATE OF id, digest, review, plan, proposed_by, expires_at ON approvals
BEGIN SELECT RAISE(ABORT, 'a stored plan is immutable'); END;

CREATE TABLE reservations (
    owner    TEXT NOT NULL, -- an approval, or a lease
    resource TEXT NOT NULL,
    holder   TEXT NOT NULL, -- owners with the same holder do not compete
    until    INTEGER NOT NULL,
    PRIMARY KEY (owner, resource)
) STRICT;
CREATE INDEX reservations_by_resource ON reservations (resource);

-- A run is open until it has an outcome.
CREATE TABLE runs (
    approval_id TEXT PRIMARY KEY REFERENCES approvals,
    outcome     TEXT,
    ended_at    INTEGER
) STRICT;
CREATE INDEX open_runs ON runs (approval_id) WHERE outcome IS NULL;

CREATE TRIGGER outcomes_are_final BEFORE UPDATE ON runs WHEN OLD.outcome IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;

CREATE TABLE journal (
    seq         INTEGER PRIMARY KEY,
    approval_id TEXT NOT NULL REFERENCES runs,
    at          INTEGER NOT NULL,
    event       TEXT NOT NULL,
    step        INTEGER NOT NULL,
    text        TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_run ON journal (approval_id, seq);

CREATE TABLE grants (
    id           TEXT PRIMARY KEY,
    action       TEXT NOT NULL,
    project_id   TEXT NOT NULL,
    project_name TEXT NOT NULL,
    scope        TEXT NOT NULL,
    granted_by   TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    expires_at   INTEGER NOT NULL,
    revoked_at   INTEGER
) STRICT;

-- Owned by internal/domain/projects.
CREATE TABLE projects (
    id           TEXT PRIMARY KEY,
    path         TEXT NOT NULL UNIQUE,
    former_path  TEXT NOT NULL DEFAULT '',
    compose_name TEXT NOT NULL,
    registered   INTEGER NOT NULL, -- 0 after unregister, so that discovery does not bring it back
    linked       INTEGER NOT NULL, -- a linked git worktree, which is forgotten once it is deleted
    cache        TEXT              -- the last reading, checked against the files before it is used
) STRICT;

-- Volumes say which Compose name they belong to, but not which directory used it.
CREATE TABLE compose_names (
    engine TEXT NOT NULL,
    name   TEXT NOT NULL,
    path   TEXT NOT NULL,
    PRIMARY KEY (engine, name)
) STRICT;

-- What a host port stood for before a fix moved it.
CREATE TABLE former_ports (
    path    TEXT NOT NULL,
    port    INTEGER NOT NULL,
    service TEXT NOT NULL,
    target  INTEGER NOT NULL,
    PRIMARY KEY (path, port)
) STRICT;

-- Owned by internal/domain/leases.
CREATE TABLE leases (
    path    TEXT NOT NULL,
    name    TEXT NOT NULL,
    slot    INTEGER NOT NULL, -- above 0 for further users of the same name at the same time
    port    INTEGER NOT NULL UNIQUE,
    pid     INTEGER NOT NULL, -- the last user
    started INTEGER NOT NULL,
    PRIMARY KEY (path, name, slot)
) STRICT;

-- Owned by internal/domain/stacks.
CREATE TABLE stack_files (path TEXT PRIMARY KEY) STRICT;
