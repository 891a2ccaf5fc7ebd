"""SQLite checks how a file is built, and not what it holds. So rows carry checksums."""

import zlib

import msgspec


class DamageError(Exception):
    """Stored bytes are not what was written. The database reports it with the file's name."""


def checksum(*values: object) -> int:
    return zlib.crc32(msgspec.msgpack.encode(values))


def verify(what: str, *row: object) -> None:
    """`row` ends with the checksum of the rest."""
    if checksum(*row[:-1]) != row[-1]:
        raise DamageError(f"{what} has changed since it was written")
