"""From a tagged mission to its clauses, and their order."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import cast

from msgspec.structs import replace

from aec.language.facts import WAYS, Clause, Mission, Side, Wanted
from aec.language.reading.phrases import noun_phrases
from aec.language.reading.tags import HEADS, OTHER, TRAITS, UNSUPPORTED, Tags, UnreadableError
from aec.language.reading.words import Words


@dataclass
class _Draft:
    """A clause as it is being read. `order` is the tag of the connective before it, if there is one."""

    order: str | None
    verb: list[str]
    wanted: list[Wanted] = field(default_factory=list)
    after_comma: bool = False


def stages(words: Words, tags: Tags) -> Mission:
    # What is forbidden is learned from what it costs. But "anything except a lamp" must not become "anything".
    asked = _without_prohibitions(tags) if "any" not in tags else tags
    drafts = _drafts(words, asked)
    if (
        not drafts
        or not UNSUPPORTED.isdisjoint(asked)
        or not all(draft.verb and len(draft.wanted) <= 2 for draft in drafts)
    ):
        raise UnreadableError
    # In "before you do A, do B", the opening connective says where the next stage goes, and only a comma marks it.
    implied = {"earlier": "later", "later": "earlier", None: None}[drafts[0].order]
    ordered: list[list[Clause]] = []
    current = 0
    for draft in drafts:
        order = draft.order or (implied if draft.after_comma else None)
        if not ordered:
            ordered.append([])
        elif order:
            current = current if order == "earlier" else len(ordered)
            ordered.insert(current, [])
            implied = None
        ordered[current].append(Clause(" ".join(draft.verb), *draft.wanted))
    return tuple(map(tuple, ordered))


def _without_prohibitions(tags: Tags) -> Tags:
    """A prohibition runs through the things that it names, up to the next verb or connective."""
    asked, forbidding, named = [], False, False
    for tag in tags:
        if tag == "not":
            forbidding, named = True, False
        elif named and tag in ("verb", "earlier", "later"):
            forbidding = False
        named |= tag in HEADS
        asked.append(OTHER if forbidding else tag)
    return tuple(asked)


def _drafts(words: Words, tags: Tags) -> list[_Draft]:
    phrases = {phrase.at: phrase for phrase in noun_phrases(words, tags)}
    drafts = [_Draft(None, [])]
    order, comma, related = None, False, False
    side: Side | None = None
    for at, (word, tag) in enumerate(zip(words, tags, strict=True)):
        draft = drafts[-1]
        if tag in ("earlier", "later"):
            order = order or tag
        elif word == ",":
            comma = True
        elif tag == "verb":
            # A verb joins a clause that has only a verb ("go and get") or only a thing ("A must be lifted").
            if bool(draft.wanted) == bool(draft.verb):
                drafts.append(_Draft(order, [], after_comma=comma))
            drafts[-1].verb.append(word)
            order, comma, related = None, False, False
        elif tag == "particle":
            if draft.wanted and WAYS.keys() & tags[at + 1 : at + 3] and (HEADS | TRAITS).isdisjoint(tags[at : at + 4]):
                continue  # It opens a side, as in "to your left", and is no part of the verb.
            draft.verb.append(word)
            related = True
        elif tag == "it" and not draft.wanted and drafts[0] is not draft and drafts[-2].wanted:
            drafts.pop()
            drafts[-1].verb += draft.verb  # "Find A and lift it" is one thing to do.
        elif phrase := phrases.get(at):
            named = frozenset(phrase.thing.traits if phrase.tag == "any" else (phrase.thing.kind, *phrase.thing.traits))
            wanted = Wanted(named, side, "every" in takewhile(lambda tag: tag not in HEADS, reversed(tags[:at])))
            if not draft.wanted or related:
                draft.wanted.append(wanted)
            elif named:  # "Lift A and B" says its verb once, and "A, the one behind you" names nothing new.
                drafts.append(_Draft(order, [*draft.verb], [wanted]))
            order, comma, related, side = None, False, False, None
        elif tag in WAYS and tags[at - 1] == "article" and {*tags[at + 1 : at + 2]} & (HEADS | TRAITS):
            side = cast(Side, tag)  # As in "the left lamp".
        elif tag in WAYS and draft.wanted:
            draft.wanted[-1] = replace(draft.wanted[-1], side=cast(Side, tag))
    if len(drafts) > 2 and not drafts[-1].wanted:  # Its pronoun is part of its verb, as in French.
        drafts[-2].verb += drafts[-1].verb
    return [draft for draft in drafts if draft.wanted]
