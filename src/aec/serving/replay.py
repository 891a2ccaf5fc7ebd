"""What memory would have saved. Each conversation is predicted before memory learns from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from aec.serving.episodes import InferredTools, Permissions
from aec.serving.messages import Conversation
from aec.serving.predictor import Predictor
from aec.serving.sample import Sample
from aec.serving.scoring import Score, score


def replay(conversations: Sequence[Conversation], permissions: Permissions) -> Iterator[Score]:
    """All the conversations of one task are predicted before any of them is learned from."""
    tasks = defaultdict(list)
    for number, one in enumerate(conversations, 1):
        tasks[one.task or number].append((number, one))
    sample, predictor, inferred = Sample(permissions), Predictor(), InferredTools()
    for group, together in enumerate(tasks.values()):
        predictor = sample.fit() if sample.due else predictor
        yield from (score(predictor, inferred.given_to(one), permissions, number) for number, one in together)
        for _, one in together:
            if made := inferred.learn(one):
                sample.add(made, group)
