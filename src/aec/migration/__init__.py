"""Reading the cases in a memory of format 1, which has no episodes to learn from.

A case is a form of command and a situation, both as text. A present command can be compared with the cases only in the
same words, so the wording and the parsing here are part of that format, and must not be improved.
"""

from aec.migration.cases import Cases, Tracker, open_cases

__all__ = ["Cases", "Tracker", "open_cases"]
