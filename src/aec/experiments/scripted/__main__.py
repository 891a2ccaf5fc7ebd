"""`python -m aec.experiments.scripted [LATENCY]` prints its URL, and serves until its standard input closes."""

import sys
from time import sleep

from aec.experiments.scripted.answers import answer
from aec.experiments.scripted.http import Answer, Call, serve


def main(latency: float = 0.0) -> None:
    def slowly(call: Call) -> Answer:
        sleep(latency)
        return answer(call)

    with serve(slowly) as url:
        print(url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
