"""Prints the guarded shifts, or the zero-guarded products, over many scalar and vector types."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    element: str
    lanes: int

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"vector<{self.lanes}x{self.element}>"

    @property
    def suffix(self) -> str:
        return self.element if self.lanes == 1 else f"v{self.lanes}{self.element}"

    @property
    def mask(self) -> "Type":
        return Type("i1", self.lanes)

    def constant(self, value: float) -> str:
        return f"arith.constant {value if self.lanes == 1 else f'dense<{value}>'} : {self}"

    def literal(self, value: int) -> str:
        return str(value if self.lanes == 1 else [value] * self.lanes)


def list_types(lanes_by_element: dict[str, tuple[int, ...]]) -> list[Type]:
    return [Type(element, n) for element, lanes in lanes_by_element.items() for n in lanes]


def format_function(name: str, arguments: str, t: Type, body: list[str]) -> str:
    signature = ", ".join(f"%{argument}: {t}" for argument in arguments)
    lines = "".join(f"  {line}\n" for line in [*body, f"return %r : {t}"])
    return f"func.func @{name}_{t.suffix}({signature}) -> {t} {{\n{lines}}}\n"


def generate_shifts(t: Type) -> Iterator[str]:
    width = int(t.element[1:])
    guard = [f"%width = {t.constant(width)}", f"%ok = arith.cmpi ult, %n, %width : {t}"]
    select = f"%r = arith.select %ok, %v, %else : {t.mask}, {t}"
    zero = f"%else = {t.constant(0)}"
    # Each body, with its result for x = -1 and an amount past the width.
    forms = {
        "shl": (0, [f"%v = arith.shli %x, %n : {t}", zero]),
        "lshr": (0, [f"%v = arith.shrui %x, %n : {t}", zero]),
        "ashr": (
            -1,
            [
                f"%v = arith.shrsi %x, %n : {t}",
                f"%last = {t.constant(width - 1)}",
                f"%else = arith.shrsi %x, %last : {t}",
            ],
        ),
        "keep_low_bits": (
            -1,
            [
                f"%one = {t.constant(1)}",
                f"%limit = arith.shli %one, %n : {t}",
                f"%mask = arith.subi %limit, %one : {t}",
                f"%v = arith.andi %x, %mask : {t}",
                f"%else = arith.ori %x, %x : {t}",
            ],
        ),
    }
    for name, (result, body) in forms.items():
        amount = 2**32 if width > 32 else width
        witness = f"// x={t.literal(-1)}, n={t.literal(amount)} gives {t.literal(result)}.\n"
        yield witness + format_function(name, "xn", t, [*guard, *body, select])


def generate_products(t: Type) -> Iterator[str]:
    tests = [
        f"%zero = {t.constant(0.0)}",
        f"%az = arith.cmpf oeq, %a, %zero : {t}",
        f"%bz = arith.cmpf oeq, %b, %zero : {t}",
        f"%any = arith.ori %az, %bz : {t.mask}",
    ]

    def zero_if(result: str, condition: str, otherwise: str) -> str:
        return f"%{result} = arith.select %{condition}, %zero, %{otherwise} : {t.mask}, {t}"

    # Stock rounds a bf16 fma twice. `afn` lets GpuSafe do so too, so that the lengths compare.
    fma_flags = "nsz, afn" if "bf16" in str(t) else "nsz"
    forms = {
        "either_zero": [f"%p = arith.mulf %a, %b : {t}", zero_if("r", "any", "p")],
        "then_add": [
            f"%p = arith.mulf %a, %b fastmath<contract> : {t}",
            zero_if("q", "any", "p"),
            f"%r = arith.addf %q, %c fastmath<contract> : {t}",
        ],
        "cross_select": [
            zero_if("l", "bz", "a"),
            zero_if("m", "az", "b"),
            f"%r = arith.mulf %l, %m fastmath<nsz> : {t}",
        ],
        "cross_select_fma": [
            zero_if("l", "bz", "a"),
            zero_if("m", "az", "b"),
            f"%r = math.fma %l, %m, %c fastmath<{fma_flags}> : {t}",
        ],
    }
    for name, body in forms.items():
        yield format_function(name, "abc", t, [*tests, *body])


if __name__ == "__main__":
    integers = list_types({"i8": (1, 4, 16), "i16": (1, 2, 8), "i32": (1, 2, 4, 8), "i64": (1, 2)})
    floats = list_types({"f16": (1, 2, 8), "bf16": (1, 2), "f32": (1, 2, 4), "f64": (1, 2)})
    generate, sweep = {
        "shifts": (generate_shifts, integers),
        "products": (generate_products, floats),
    }[sys.argv[1]]
    print("\n".join(text for t in sweep for text in generate(t)))
