"""A task of one step: a word in the text says which of two actions pays."""

import gymnasium

FILLERS = "amber brisk cold damp eerie faint grand hollow idle jagged keen low misty narrow old pale quiet".split()  # noqa: SIM905


class WordTask(gymnasium.Env):
    """`fillers` is the number of random words around the one that matters. The actions come in a random order."""

    def __init__(self, words=("sun", "moon"), actions=("wave", "bow"), fillers=0):
        self.words, self.actions, self.fillers = words, actions, fillers

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = self.np_random
        self.right = int(rng.integers(2))
        words = rng.permutation([self.words[self.right], *rng.choice(FILLERS, self.fillers)])
        self.seen = {"mission": "answer the sign", "text": f"The sign says {' '.join(words)} today.\nA guard waits."}
        self.info = {"actions": rng.permutation(self.actions).tolist()}
        return self.seen, self.info

    def step(self, action):
        return self.seen, float(action == self.actions[self.right]), True, False, self.info
