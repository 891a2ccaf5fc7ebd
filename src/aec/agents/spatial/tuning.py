"""Every tuned number of the agents that play on a grid."""

SETTLED = 2  # Observations of an outcome that make it expected, and tries that make an action well tried.
CHANGE_RUN = 3  # Contradictions in a row, with the same new effect, that show a change of rules.
GIVE_UP = 4  # Fruitless repeats after which the agent doubts its plan, its map or the text.
PATIENCE = 7  # Fruitless tries that chance does not explain: 1 in 10 million, if one action in ten is lost.

SURE = 0.9  # The confidence from which a state is critical, and the share of wins that shows a prerequisite.
LIKELY = 0.4  # The chance from which an outcome is acted on at once.
POSSIBLE = 0.15  # The chance from which an outcome is considered at all.
BACKOFF = 0.5  # What indirect evidence, such as a coarser key's, is worth beside direct evidence.
AFTER_FAILURE = 0.7  # Scales an outcome's chance for each failure in a row within an episode.
RANDOM_STEP = 0.5  # The chance of a random move where the agent's own choice leads nowhere.
DETOUR = 12  # The steps that a route counts for fetching a tool, moving a thing, or a risky opening.
MOST_PENALTY = DETOUR * GIVE_UP  # The steps that a route counts for a sure loss, and for any cost at most.

SIMILAR_VERB = 0.35  # The cosine from which a known verb suggests what a new one asks for.
SIMILAR_THING = 0.8  # The cosine from which a known kind of thing stands in for a new one.
SHORTEST_STEM = 4  # The letters that two words must share to be forms of one word.
LONGEST_ENDING = 2  # The letters by which two forms of one word may differ.

DOUBT_COST = 0.4  # What a thing missing from view, or a cell of slip, counts against a motion. A match counts 1.
CLASH_COST = 3  # What a plain contradiction counts against a motion.
RARE_SIGHTINGS = 0.02  # The share of episodes whose furthest sightings do not count towards the view's reach.
