"""One episode that follows precedents: where each has got to, and what they vote for."""

from collections.abc import Callable, Iterator, Sequence

from aec.agents.general import tuning
from aec.agents.general.tuning import FEW
from aec.agents.procedures.analogy import Rules, adapted, binding, closest, placed, renamed
from aec.agents.procedures.history import History
from aec.agents.procedures.listing import Name, Names, head_of, names_of, parted_words
from aec.agents.procedures.matching import Embed, Matcher
from aec.agents.procedures.places import PlaceMap
from aec.agents.procedures.precedent import MOST_AHEAD, MOST_WAITED, Precedent
from aec.agents.procedures.procedure import MOST_OPENING_WORDS, Procedure, Step
from aec.agents.procedures.search import Search
from aec.agents.procedures.votes import Vote, grouped, odds_between
from aec.core.records import Percept, Transition
from aec.world.text.tokens import Words, find, words


class Following:
    def __init__(
        self,
        opening: Percept,
        procedures: Sequence[Procedure],
        place_map: PlaceMap,
        embed: Embed,
        uses: Callable[[str], bool],
    ) -> None:
        self._mission, self._map, self._uses = parted_words(opening.mission), place_map, uses
        self._embed: Embed = embed if uses("meaning") else lambda texts: None
        self.history, self._asked = History(opening), set(self._mission)
        self.search = Search(place_map, self._mission, words(opening.text)[:MOST_OPENING_WORDS], self.history.listing)
        self._used: set[Words] = set()
        self._votes: list[Vote] | None = None
        self._products = [one.product for one in procedures if one.product and uses("products")]
        ranked = closest(procedures, self._mission)
        close = (one for one in ranked if one[0] >= ranked[0][0] * tuning.BAND**2)
        self.precedents = [self._adapt(weight / ranked[0][0], rules, procedure) for weight, rules, procedure in close]

    def tally(self) -> dict[str, tuple[float, list[Vote]]]:
        """Each action's share of the vote, the largest first."""
        groups, scores = grouped([(vote.strength * vote.precedent.weight, vote) for vote in self._voted()])
        if verdicts := self._verdicts(next(iter(groups.values()))[0][1]) if groups else []:
            groups, scores = grouped([(vote.precedent.prior, vote) for vote in verdicts])
        pair = list(groups)[:2]
        if pair[1:] and (verdicts or head_of(pair[0]) != head_of(pair[1]) or groups[pair[0]][0][1].step.paid):
            odds = odds_between([groups[one] for one in pair], self.history.cues, self._mission)
            scores[pair[odds < 1]] *= max(odds, 1 / odds)
        total = sum(scores.values())
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return {one: (scores[one] / total, [vote for _, vote in groups[one]]) for one in ranked}

    def update(self, transition: Transition) -> None:
        action, history, votes = transition.action, self.history, {vote.precedent: vote for vote in self._voted()}
        moved = action in self._map.moves(history.listing).values() and action not in transition.percept.actions
        backers = [vote for vote in votes.values() if vote.action == action]
        waited, movable = any(vote.waits for vote in backers), () if moved else self.precedents
        found = {one: self._align(one, transition, votes.get(one), waited=waited) for one in movable}
        # A list that names no thing is a question about the last action, which only some precedents were asked.
        asked = not history.listing.names
        steps = {one: at for one, at in found.items() if at is not None and (at == one.at or not asked)}
        history.follow(action, transition.percept, moved=moved)
        self.search.update(action, history.listing, moved=moved)
        if moved or any(vote.way == "reveal" for vote in backers):
            history.failed = set()
        self._take(steps, transition, waited=waited)
        for vote in backers:
            if vote.way == "walk" and vote.at > vote.precedent.at:
                vote.precedent.at, vote.precedent.last, vote.precedent.waiting = vote.at, "", False
        # Those that have read the instructions know better than the others.
        self.precedents = [one for one, at in steps.items() if one.steps[at].read] or self.precedents
        agreeing = {*steps, *(vote.precedent for vote in backers)}
        aside = asked or head_of(action) == self._map.revealer or any(vote.way == "search" for vote in backers)
        for one in self.precedents:
            one.searching |= one in votes and votes[one].way == "search"
            one.agreement /= 1 if one in agreeing or aside else 2
        most = max((one.agreement for one in self.precedents), default=1)
        for one in self.precedents:
            one.agreement = max(one.agreement / most, tuning.BAND**2)
        self._votes = None

    def _take(self, steps: dict[Precedent, int], transition: Transition, *, waited: bool) -> None:
        """Those whose step had another effect lose weight. If none had this one, the action has failed."""
        compared = not waited and self.history.listing.names and self._uses("effects")
        alike = {one: self.history.share_of(one.steps[at].expected) for one, at in steps.items() if compared}
        most = max(alike.values(), default=1)
        if most < 1 / 2 and not transition.reward:
            self.history.failed.add(transition.action)
            return
        # Where they all kept it up equally long, they were counting, and not waiting for a sign.
        counted = len(steps) >= FEW and len({one.steps[at].times for one, at in steps.items()} - {1}) == 1
        for one, at in steps.items():
            own = head_of(transition.action) == one.steps[at].head
            if at >= one.at:
                self._advance(one, at, names_of(transition.action, one.steps[at].link) if own else ())
            last = transition.action if own or one.times else ""
            one.repeat(last, self.history.new_terms, for_sign=not counted and self._uses("waiting"))
            one.agreement *= tuning.BAND if alike.get(one, 1) < most / 2 else 1

    def _advance(self, precedent: Precedent, at: int, names: Names) -> None:
        """The names that were taken stand for its own from here on, but a thing in the mission keeps its name."""
        step, searched, history = precedent.steps[at], precedent.searching, self.history
        precedent.advance(at)
        pairs = (pair for pair in zip(step.names, names, strict=False) if find(pair[0], self._mission) < 0)
        precedent.reword({old: new for pair in pairs for old, new in binding(*pair).items()})
        self._used.update(names)
        said = self._asked.union(*names) - {*self.search.place}
        if names and (now := history.listing.successor(names[-1], history.before, said)):
            precedent.reword({names[-1]: now})
            self._used.add(now)
        if step.read and self._uses("instructions"):
            self._asked.update(*precedent.read(history.reply, self._mission).values())
        if searched:
            precedent.relocate(self.search.place)

    def _verdicts(self, leader: Vote) -> list[Vote]:
        """A last step that chooses between things in the mission is for all to vote on, however they got there."""
        if leader.way != "take" or leader.step is not leader.precedent.steps[-1] or not leader.step.slots:
            return []
        votes, chosen = [], names_of(leader.action, leader.step.link)
        for one in (one for one in self.precedents if one.steps and one.steps[-1].head == leader.step.head):
            fit, action = self._matcher.best(one.steps[-1])
            names = names_of(action, leader.step.link)
            if fit > 1 / 2 and names[:-1] == chosen[:-1] and self._asked.issuperset(one.steps[-1].names[-1]):
                votes.append(Vote(one, action, fit, len(one.steps) - 1, "take"))
        actions = {vote.action for vote in votes}
        return votes if leader.action in actions and len(actions) > 1 else []

    def _adapt(self, weight: float, rules: Rules, procedure: Procedure) -> Precedent:
        start, steps = self._map.locate(procedure.opening), adapted(procedure, rules, self._products)
        return Precedent(procedure, weight, [placed(step, renamed(step.place or start, rules)) for step in steps])

    def _voted(self) -> list[Vote]:
        if self._votes is None:
            most = max((one.weight for one in self.precedents), default=1)
            upcoming = [(one.weight / most, [step for _, step in one.ahead()]) for one in self.precedents]
            self._matcher = Matcher(self.history, upcoming, self._asked, self._used, self.search.place, self._embed)
            best = (max(self._proposals(one), key=lambda vote: vote.strength, default=None) for one in self.precedents)
            self._votes = [vote for vote in best if vote and vote.strength > 0]
        started = [one for one in self.precedents if one.steps]
        if not self._votes and started and self._map.pause in self.history.listing.actions:
            first = max(started, key=lambda one: one.weight)
            self._votes = [Vote(first, self._map.pause, 1, max(first.at - 1, 0), "pause")]
        return self._votes

    def _proposals(self, precedent: Precedent) -> Iterator[Vote]:
        """What it could do for its next step, or for a later one if it does without those between."""
        at, carry, matcher, search = precedent.at, 1.0, self._matcher, self.search
        if at and (precedent.waiting or at == len(precedent.steps)) and precedent.times < MOST_WAITED:
            listed = precedent.last in self.history.listing.actions
            again = precedent.last if listed else matcher.best(precedent.steps[at - 1])[1]
            if again and (precedent.waiting or precedent.steps[at - 1].idle or precedent.times > 1):
                yield Vote(precedent, again, 1 if precedent.waiting else tuning.SHORTFALL, at - 1, "wait")
                return
            if self._map.pause in self.history.listing.actions:
                yield Vote(precedent, self._map.pause, tuning.SHORTFALL, at - 1, "wait")
        for ahead, step in precedent.ahead():
            if step.place in search.routes and not precedent.searching:
                # Those that were outvoted do not turn the others back halfway.
                move = search.routes[step.place][1]
                yield Vote(precedent, move, carry * tuning.BAND ** (names_of(move)[0] == search.left), ahead, "walk")
                return
            fit, action = matcher.best(step)
            # What it has another use for is no stand-in.
            nouns = {slot.noun for one in precedent.steps for slot in one.slots}
            if any(new.main[-1] in nouns and not self._asked.issuperset(old) for old, new in _replaced(step, action)):
                fit = 0
            need = 0 if self._is_done(step) else matcher.need(step)
            if fit > 1 / 2 and self._is_hidden(step, action) and (reveal := search.reveal(search.place)):
                yield Vote(precedent, reveal, carry * fit, ahead, "reveal")
            elif fit > (tuning.REPEAT if precedent.searching or step.paid else tuning.BAND):
                yield Vote(precedent, action, carry * fit ** (1 - need / 2), ahead, "take")
            if need and fit < 1 / 2 and (remedy := self._if_missing(precedent, step)):
                yield Vote(precedent, remedy[0], carry * need / 2, at - 1 if remedy[1] == "wait" else ahead, remedy[1])
            carry *= (1 - need * tuning.SURE) * (1 - fit * tuning.SURE) * tuning.SURE
            if carry < tuning.NOISE / FEW or fit > 1 / 2 or step.paid:
                return

    def _is_hidden(self, step: Step, action: str) -> bool:
        """The mission's thing is listed but not to be seen, as it was in the precedent."""
        pairs = zip(step.slots, names_of(action, step.link), strict=True)
        return any(slot.shown and set(name) <= self._asked and not self.history.about(name) for slot, name in pairs)

    def _is_done(self, step: Step) -> bool:
        """It is no longer listed, as it was taken here before its turn."""
        return any(
            (place, head_of(action), names_of(action, step.link)) == (self.search.place, step.head, step.names)
            for place, action in self.search.done
            if action not in self.history.listing.actions
        )

    def _if_missing(self, precedent: Precedent, step: Step) -> tuple[str, str] | None:
        """For a step that is not listed: wait on if it waited for this, or else look for the thing."""
        listing, previous = self.history.listing, precedent.steps[precedent.at - 1]
        if precedent.at and previous.times > 1 and precedent.last in listing.actions:
            return (precedent.last, "wait") if precedent.times < (MOST_WAITED if step.paid else FEW) else None
        failed = any(head_of(one) == step.head for one in self.history.failed)
        if failed and (action := self.search.reveal(self.search.place)):
            return action, "reveal"
        goal = any(step is one for one in precedent.steps[-2:]) and any(map(self._is_used, self._matcher.asked(step)))
        if goal and precedent.times < 2 * FEW and self._map.pause in listing.actions:
            return self._map.pause, "wait"
        # A thing that was used and is no longer listed has changed its state.
        for name in self._matcher.asked(step) if step.paid or not step.idle else ():
            absent = not listing.has(name) if name in step.names else not listing.words.issuperset(name)
            if absent and not self._is_used(name) and (action := self.search.towards(name, step.place)):
                return action, "search"
        return None

    def _is_used(self, name: Words) -> bool:
        return any(set(name) <= set(one) for one in self._used)

    def _align(self, precedent: Precedent, transition: Transition, vote: Vote | None, *, waited: bool) -> int | None:
        """The step of a precedent that an action was, if any. One way to wait is as good as another."""
        action = transition.action
        if vote and (vote.action == action or (waited and vote.idles)):
            return vote.at if vote.way in ("take", "wait") else None
        best, found, head = tuning.REPEAT, None, head_of(action)
        for at, step in enumerate(precedent.steps[: precedent.at + MOST_AHEAD]):
            if step.head == head and (at >= precedent.at or (at == precedent.at - 1 and step.idle)):
                fit = self._matcher.fit(step, names_of(action, step.link)) * tuning.WALK ** abs(at - precedent.at)
                swapped = (old for old, _ in _replaced(step, action) if self.history.listing.has(old))
                if fit > best and not any(swapped):
                    best, found = fit, at
            if at >= precedent.at and step.paid:
                # The same verb has earned the same reward.
                return at if step.head == head and transition.reward > step.paid / 2 else found
        return found


def _replaced(step: Step, action: str) -> list[tuple[Words, Name]]:
    """The step's names that have no word in common with the action's."""
    pairs = zip(step.names, names_of(action, step.link), strict=False)
    return [(old, new) for old, new in pairs if set(old).isdisjoint(new)]
