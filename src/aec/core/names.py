"""The agents by name."""

DEFAULT_AGENT = "aec-plus"

AGENTS = {
    "aec-plus": "aec.agents.plus",
    "aec": "aec.agents.paper.published",
    "aec-small": "aec.agents.paper.small",
    "random": "aec.agents.random",
    "react": "aec.agents.prompting.react",
    "tot": "aec.agents.prompting.tot",
    "drrn": "aec.baselines.drrn",
    "em-drrn": "aec.baselines.em_drrn",
    "necsa-drrn": "aec.baselines.necsa_drrn",
    "glam": "aec.baselines.glam",
    "mfec": "aec.baselines.mfec",
    "nec": "aec.baselines.nec",
}
"""Each module has a dataclass `Options`, and `build(parts, options)`, which returns a `Policy`."""
