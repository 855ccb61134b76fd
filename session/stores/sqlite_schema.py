"""The tables of the SQLite store."""

# A database's `user_version` counts the migrations that it has had. Never edit a released one.
MIGRATIONS = (
    """
    CREATE TABLE events (
        session_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        data BLOB NOT NULL,
        UNIQUE (session_id, seq)
    );
    CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE records (
        space TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (space, key)
    ) WITHOUT ROWID;
    """,
)

# Inserting a row into this view makes one change. So a whole batch of commits is one atomic
# statement: one trip to the database's thread and one sync. A statement for each change would
# have to win back the interpreter's lock from a busy event loop every time.
CHANGES = """
    CREATE TEMP VIEW changes (kind, scope, key, data) AS SELECT NULL, NULL, NULL, NULL;

    CREATE TEMP TRIGGER append_event INSTEAD OF INSERT ON changes WHEN new.kind = 'event' BEGIN
        SELECT RAISE(ABORT, 'conflict')
        WHERE (SELECT max(seq) FROM events WHERE session_id = new.scope) != new.key - 1;
        INSERT INTO events VALUES (new.scope, new.key, new.data);
    END;

    CREATE TEMP TRIGGER expect_record INSTEAD OF INSERT ON changes WHEN new.kind = 'expect' BEGIN
        SELECT RAISE(ABORT, 'conflict')
        WHERE (SELECT value FROM records WHERE space = new.scope AND key = new.key) IS NOT new.data;
    END;

    CREATE TEMP TRIGGER set_record INSTEAD OF INSERT ON changes WHEN new.kind = 'set' BEGIN
        INSERT OR REPLACE INTO records VALUES (new.scope, new.key, new.data);
    END;

    CREATE TEMP TRIGGER delete_record INSTEAD OF INSERT ON changes WHEN new.kind = 'delete' BEGIN
        DELETE FROM records WHERE space = new.scope AND key = new.key;
    END;

    CREATE TEMP TRIGGER put_blob INSTEAD OF INSERT ON changes WHEN new.kind = 'blob' BEGIN
        INSERT OR IGNORE INTO blobs VALUES (new.key, new.data);
    END;

    CREATE TEMP TRIGGER drop_log INSTEAD OF INSERT ON changes WHEN new.kind = 'drop log' BEGIN
        DELETE FROM events WHERE session_id = new.scope;
    END;

    CREATE TEMP TRIGGER drop_blob INSTEAD OF INSERT ON changes WHEN new.kind = 'drop blob' BEGIN
        DELETE FROM blobs WHERE digest = new.key;
    END;
"""
