"""MiniWoB++ from scripted demonstrations and practice. Run it again to go on where it stopped.

python benchmarks/web.py results.jsonl --seeds 0 1 2 --frames 2000 --episodes 100
python benchmarks/web.py controls.jsonl --demonstrations 0 --frames 0 --agent random
"""

import argparse
import json
import time
from contextlib import closing
from itertools import product
from pathlib import Path

from renderings import RENDERINGS, Rendered

import aec
from aec.core.loop import episode_seed
from aec.envs.experts import expert_recording

UNSEEN = """buy-ticket click-button click-checkboxes-large click-collapsible-2 click-color click-link click-scroll-list
click-tab-2-easy click-test click-widget email-inbox email-inbox-forward-nl email-inbox-nl-turk email-inbox-star-reply
enter-text enter-time focus-text-2 grid-coordinate login-user-popup navigate-tree read-table-2 social-media
text-transform use-autocomplete-nodelay""".split()  # noqa: SIM905
"""Every third task by name. The agent was not run on these while it was tuned."""


def score(env, seed, given):
    """The CPU time is the agent's process's, without the browser's."""
    began, options = time.process_time(), {"without": given.without} if given.without else {}
    # These are training seeds, and others than those of the practice.
    seeds = (episode_seed(seed, -1 - at, learning=True) for at in range(given.demonstrations))
    with aec.Agent(given.agent, **options) as agent:
        agent.learn_from([expert_recording(env, one) for one in seeds])
        if given.frames:
            agent.learn(env, given.frames, seed)
        result = aec.evaluate(agent, env, given.episodes, seed)
    return {"success": result.success, "steps": result.mean_steps, "cpu_seconds": time.process_time() - began}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="JSON Lines, one for each task and seed")
    parser.add_argument("--tasks", nargs="+", help="by default, all that have a scripted expert")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--demonstrations", type=int, default=10)
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--agent", default="aec-plus")
    parser.add_argument("--rendering", choices=RENDERINGS)
    parser.add_argument("--without", help="a prior to turn off")
    given = parser.parse_args()
    protocol = {key: value for key, value in vars(given).items() if key not in ("out", "tasks", "seeds")}
    done = list(map(json.loads, given.out.read_text().splitlines())) if given.out.exists() else []
    with closing(aec.make("MiniWoB")) as page:
        page.reset()
        env = Rendered(page, given.rendering) if given.rendering else page
        for seed, task in product(given.seeds, given.tasks or sorted(page.unwrapped.browser.evaluate("experts.tasks"))):
            run = {"task": task, "seed": seed, "unseen": task in UNSEEN} | protocol
            if not any(run.items() <= row.items() for row in done):
                page.unwrapped.task = task
                line = json.dumps(run | score(env, seed, given))
                with given.out.open("a") as out:
                    print(line, file=out)
                print(line, flush=True)


if __name__ == "__main__":
    main()
