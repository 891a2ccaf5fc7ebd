"""Every tuned number of the general learner. Values are in units of a task's own spread of returns."""

# Trees
LEARNING_RATE = 0.5
"""The share of each tree's fit that is kept."""
FEW = 3
"""What fewer episodes have had may be chance."""
SIGNIFICANCE = 8.0
"""The evidence that it takes to believe in a split (in variances), a change or a hidden state (in log-odds)."""
SHRINKAGE = 1.5
"""How many tries of a case the trees count for."""
GROWTH = 0.15
"""Trees are fitted again when the surprising frames since the last fit are this share of the sample."""

# Returns
TRACE = 0.5
"""The λ of Q(λ): how far a later step's error is passed back."""
DISCOUNT = 0.95
"""For each step of a short episode; longer ones discount less. A link in a chain of dependencies counts as two."""
IDLING = 0.8
"""A further discount for a repeat that showed nothing new, so that noise does not hide what it costs."""
EXACT_DISCOUNT = 0.99
"""For each step, where states recur."""
PASSED_OVER = 0.4
"""Among places, the weight of an option that an episode did without, against one that it took."""
LOSS = 3.0
"""Among places, what losing the episode costs, in usual rewards."""
SHORTFALL = 0.25
"""An outcome that is this much below the estimate counts as a surprise."""

# Exploration and priors
RECURRENCE = 0.7
"""From this share of steps in states that were met before, exploration goes by the exact states."""
BONUS = 0.5
"""What something new is worth: a place, or a kind of option in a kind of state, less by the root of its tries."""
NOISE = 0.06
"""The noise on values in training."""
EXPERIMENTS = 0.15
"""Random steps in a training episode, on average."""
WALK = 0.85
"""What is left of an option's value for each move that it is away."""
REPEAT = 0.3
"""What is left of it for each repeat since the last progress, unless such repeats have been measured."""

# The gate and drift
SURE = 0.97
"""The least confidence at which memory acts alone."""
NEIGHBOURS = 100
"""How many past predictions, of about the same strength, give a confidence."""
BAND = 0.1
"""How far apart strengths may be, to count as the same."""
AUDITS = 0.04
"""The share of sure steps in training that are checked against a teacher."""
