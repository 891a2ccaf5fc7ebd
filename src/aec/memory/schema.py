"""The tables of a memory's file."""

APPLICATION_ID = int.from_bytes(b"AECM")
FORMAT_VERSION = 2

SINCE_1 = {
    "states": """(id INTEGER PRIMARY KEY, topic TEXT NOT NULL, key TEXT NOT NULL, vector BLOB NOT NULL,
    UNIQUE (topic, key))""",
    "entries": """(id INTEGER PRIMARY KEY AUTOINCREMENT, state INTEGER NOT NULL REFERENCES states, action NOT NULL,
    count INTEGER NOT NULL, returns INTEGER NOT NULL, mean_return REAL NOT NULL, best_return REAL NOT NULL,
    worst_return REAL NOT NULL, outcomes TEXT NOT NULL, written INTEGER NOT NULL, UNIQUE (state, action))""",
    "removals": "(id INTEGER PRIMARY KEY, entry INTEGER NOT NULL, heir INTEGER)",
    "attachments": "(name TEXT PRIMARY KEY, content BLOB NOT NULL)",
}
"""The tables that format 1 had in the same form."""

SINCE_2 = {
    "header": """(identity TEXT NOT NULL, dim INTEGER, last INTEGER NOT NULL, revision INTEGER NOT NULL,
    checksum INTEGER NOT NULL, entries INTEGER NOT NULL)""",
    "stamp": "(stamps TEXT NOT NULL)",
    "episodes": """(number INTEGER PRIMARY KEY, id TEXT NOT NULL, world TEXT NOT NULL, time REAL NOT NULL,
    frames INTEGER NOT NULL, success INTEGER NOT NULL, truncated INTEGER NOT NULL, content BLOB NOT NULL,
    checksum INTEGER NOT NULL)""",
    "shared": "(digest INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    "bases": """(episodes INTEGER NOT NULL, frames INTEGER NOT NULL, time REAL NOT NULL, content BLOB NOT NULL,
    checksum INTEGER NOT NULL)""",
    "payloads": "(entry INTEGER PRIMARY KEY, payload TEXT NOT NULL, checksum INTEGER NOT NULL)",
    "state_checksums": "(state INTEGER PRIMARY KEY, checksum INTEGER NOT NULL)",
    "attachment_checksums": "(name TEXT PRIMARY KEY, checksum INTEGER NOT NULL) WITHOUT ROWID",
    "cached": "(name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, content BLOB NOT NULL)",
}

TABLES = SINCE_2 | SINCE_1
TABLES_OF_1 = {*SINCE_1, "header", "episodes", "steps"}
