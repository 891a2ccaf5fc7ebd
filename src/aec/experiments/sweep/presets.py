"""Results of format 1 give a baseline's tuned settings even where it ran with the published ones."""

from typing import Any

from aec.experiments.sweep.plan import Run

_DRRN = {
    "state": "prompt",
    "embedding_width": 128,
    "width": 128,
    "reward_scale": 20.0,
    "past_time_outs": False,
    "temperature": 1.0,
    "learning_rate": 0.0001,
    "batch_size": 64,
    "frames_per_update": 128,
    "target_period": 0,
    "replay_size": 5_000_000,
}
_EPSILON_GREEDY = {"random_frames": 5000, "annealing_frames": 20_000, "temperature": 0.0}

# What the preset changed in the release that wrote format 1. Later changes to a preset do not belong here.
_PUBLISHED: dict[str, dict[str, Any]] = {
    "drrn": _DRRN,
    "em-drrn": _DRRN | {"table_size": 5_000_000},
    "necsa-drrn": _DRRN | {"bonus": 0.1},
    "mfec": _EPSILON_GREEDY | {"epsilon": 0.005, "key_width": 64, "neighbours": 11, "discount": 1.0},
    "nec": {
        **_EPSILON_GREEDY,
        "epsilon": 0.001,
        "test_epsilon": 0.001,
        "key_width": 128,
        "table_size": 500_000,
        "discount": 0.99,
        "return_steps": 100,
        "table_rate": 0.1,
        "learning_rate": 7.92e-06,
        "rmsprop_epsilon": 0.01,
        "frames_per_update": 4,
        "learning_starts": 50_000,
    },
    "glam": {
        "trained_layers": 0,
        "per_token": False,
        "reward_scale": 20.0,
        "discount": 0.99,
        "gae_lambda": 0.99,
        "past_time_outs": False,
        "rollout_frames": 1280,
        "epochs": 4,
        "batch_size": 64,
        "normalise_advantages": False,
        "learning_rate": 1e-06,
    },
}


def true_settings(run: Run, recorded: dict[str, Any]) -> dict[str, Any]:
    """The settings that a run of format 1 really had. An option that the sweep set was recorded rightly."""
    published = _PUBLISHED.get(run.agent, {}) if recorded.get("preset") == "published" else {}
    return recorded | {name: value for name, value in published.items() if name not in run.options}
