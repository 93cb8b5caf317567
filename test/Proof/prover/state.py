"""The state of one symbolic execution of a function."""

from dataclasses import dataclass, field

import z3

from .arithmetic import Arithmetic
from .denormals import Denormals
from .ir import Op
from .terms import FALSE, TRUE, Term, all_of, any_of
from .types import Scalar, get_lane_types


@dataclass
class State:
    side: str
    arithmetic: Arithmetic
    index_width: int
    denormals: Denormals
    reached: Term = TRUE
    undefined: Term = FALSE
    choices: dict[str, Term] = field(default_factory=dict)

    def get_lane_types(self, type: str) -> tuple[Scalar, ...]:
        return get_lane_types(type, self.index_width)

    def get_result_type(self, op: Op) -> Scalar:
        return self.get_lane_types(op.result_types[0])[0]

    def choose(self, kind: str, width: int | None = None) -> Term:
        """A nondeterministic choice: a Boolean, or `width` bits."""
        name = f"{self.side}!{kind}{width or ''}!{len(self.choices)}"
        self.choices[name] = z3.BitVec(name, width) if width else z3.Bool(name)
        return self.choices[name]

    def undefined_if(self, condition: Term) -> None:
        if condition is not FALSE:
            self.undefined = any_of(self.undefined, all_of(self.reached, condition))
