"""Counts the results of one test, so that a run reports every failure."""

import sys
import time
from collections import Counter

from prover.errors import UndecidedError, UnsupportedError
from prover.ir import Op
from prover.refine import Prover

_SLOW_SECONDS = 2.0


class Reporter:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._prover = Prover()
        self._seen: set[tuple[str, ...]] = set()

    def fail(self, case_name: str, message: str) -> None:
        self.counts["failed"] += 1
        print(f"FAIL {case_name}: {message}", flush=True)

    def prove(self, case_name: str, before: Op, after: Op, index_width: int | None = None) -> None:
        key = (repr(before), repr(after), str(index_width))
        if key in self._seen:
            self.counts["repeated"] += 1
            return
        self._seen.add(key)
        start = time.monotonic()
        try:
            counterexample = self._prover.refute(before, after, index_width)
        except (UndecidedError, UnsupportedError) as error:
            self.fail(case_name, f"not proven: {error}")
            return
        if counterexample:
            self.fail(case_name, f"wrong: {counterexample}")
        else:
            self.counts["proven"] += 1
        if (seconds := time.monotonic() - start) > _SLOW_SECONDS:
            print(f"slow {case_name}: {seconds:.1f} s", flush=True)

    def finish(self) -> None:
        print(", ".join(f"{count} {what}" for what, count in self.counts.items()))
        if not self.counts:
            sys.exit("nothing was checked")
        sys.exit(1 if self.counts["failed"] else 0)
