-- Owned by internal/domain/events.
CREATE TABLE events (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    type          TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_id   TEXT NOT NULL,
    message       TEXT NOT NULL,
    at            INTEGER NOT NULL
) STRICT;

CREATE TABLE last_sightings (
    engine   TEXT PRIMARY KEY,
    sighting TEXT NOT NULL
) STRICT;
