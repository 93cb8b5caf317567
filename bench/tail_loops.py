"""The loops that time tail folding. Each has the arrays %a, %b and %c, and the length %n."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Loop:
    name: str
    element: str
    # The body reads %i, %x = %a[%i], %y = %b[%i] and %r0, %r1..., and defines %s0, %s1...
    body: str
    # The type and the initial value of each loop-carried value.
    carried: tuple[tuple[str, str], ...] = ()

    @property
    def is_float(self) -> bool:
        return self.element.startswith("f")

    @property
    def bytes(self) -> int:
        return int(self.element[1:]) // 8

    def format_loads(self) -> list[str]:
        return ["%x = memref.load %a[%i] : M"] + ["%y = memref.load %b[%i] : M"] * (
            "%y" in self.body
        )

    def format_statements(self) -> list[str]:
        key = f"%k = arith.constant {'20.0' if self.is_float else '20'} : T"
        return [key, *self.format_loads(), *self.body.split("; ")]

    def substitute_types(self, text: str) -> str:
        """M stands for the type of an array, and T for that of its elements."""
        return text.replace(": M", f": memref<?x{self.element}>").replace(
            ": T", f": {self.element}"
        )

    def generate_function(self, prefix: str) -> str:
        lines = [
            f"func.func @{prefix}{self.name}(%a: M, %b: M, %c: M, %n: index) -> i64 {{",
            "%zero = arith.constant 0 : index",
            "%one = arith.constant 1 : index",
            "%hash0 = arith.constant 0 : i64",
        ]
        head, tail = "scf.for %i = %zero to %n step %one", []
        if self.carried:
            indices = range(len(self.carried))
            types = ", ".join(kind for kind, _ in self.carried)
            starts = ", ".join(f"%r{n} = %first{n}" for n in indices)
            head = f"%last:{len(indices)} = {head} iter_args({starts}) -> ({types})"
            tail = [f"scf.yield {', '.join(f'%s{n}' for n in indices)} : {types}"]
        tail.append("}")
        for n, (kind, first) in enumerate(self.carried):
            lines.append(f"%first{n} = arith.constant {first} : {kind}")
            cast = {"f": "fptosi", "i": "bitcast" if kind == "i64" else "extsi"}[kind[0]]
            tail.append(f"%word{n} = arith.{cast} %last#{n} : {kind} to i64")
            tail.append(f"%hash{n + 1} = arith.addi %hash{n}, %word{n} : i64")
        lines += [
            head + " {",
            *self.format_statements(),
            *tail,
            f"return %hash{len(self.carried)} : i64",
        ]
        return self.substitute_types("\n".join([*lines, "}\n"]))


def _create_reduction(name: str, element: str, body: str, kind: str = "", first: str = "") -> Loop:
    kind = kind or element
    return Loop(name, element, body, ((kind, first or ("0.0" if kind[0] == "f" else "0")),))


_ADD = "%s0 = arith.addi %r0, %x : T"
_FADD = "%s0 = arith.addf %r0, {} fastmath<reassoc> : T"
_IS_GREATER = "%p = arith.cmpi sgt, %x, %k : T"
_INDEX = "%j = arith.index_cast %i : index to i32"
_WIDE_DOT = (
    "%u = arith.extsi %x : T to i32; %v = arith.extsi %y : T to i32; "
    "%p = arith.muli %u, %v : i32; %s0 = arith.addi %r0, %p : i32"
)
_STORE = "memref.store {}, %c[%i] : M"

LOOPS = [
    _create_reduction("sum_i32", "i32", _ADD),
    _create_reduction("sum_i64", "i64", _ADD),
    _create_reduction("sum_f32", "f32", _FADD.format("%x")),
    _create_reduction("sum_f64", "f64", _FADD.format("%x")),
    _create_reduction("xor_i8", "i8", "%s0 = arith.xori %r0, %x : T"),
    _create_reduction("product_i32", "i32", "%s0 = arith.muli %r0, %x : T", first="1"),
    _create_reduction("dot_f32", "f32", "%p = arith.mulf %x, %y : T; " + _FADD.format("%p")),
    _create_reduction("dot_i8", "i8", _WIDE_DOT, "i32"),
    _create_reduction("dot_u8_i8", "i8", _WIDE_DOT.replace("extsi", "extui", 1), "i32"),
    _create_reduction(
        "sum_u8", "i8", "%u = arith.extui %x : T to i32; %s0 = arith.addi %r0, %u : i32", "i32"
    ),
    _create_reduction("dot_i16", "i16", _WIDE_DOT, "i32"),
    _create_reduction("max_i32", "i32", "%s0 = arith.maxsi %r0, %x : T"),
    _create_reduction("maximum_f32", "f32", "%s0 = arith.maximumf %r0, %x : T"),
    _create_reduction("minnum_f32", "f32", "%s0 = arith.minnumf %r0, %x : T"),
    _create_reduction("any_of", "i32", _IS_GREATER + "; %s0 = arith.select %p, %k, %r0 : T"),
    _create_reduction(
        "find_last", "i32", f"{_IS_GREATER}; {_INDEX}; %s0 = arith.select %p, %j, %r0 : T"
    ),
    _create_reduction(
        "sum_if",
        "i32",
        f"{_IS_GREATER}; %s0 = scf.if %p -> i32 {{; %t = arith.addi %r0, %x : T; "
        "scf.yield %t : T } else { scf.yield %r0 : T }",
    ),
    _create_reduction("sum_stored", "i32", _ADD + "; memref.store %s0, %c[%zero] : M"),
    _create_reduction(
        "sum_by_index", "i32", f"{_INDEX}; %p = arith.muli %j, %x : T; %s0 = arith.addi %r0, %p : T"
    ),
    Loop(
        "min_max_sum",
        "i32",
        _ADD + "; %s1 = arith.minsi %r1, %x : T; %s2 = arith.maxsi %r2, %x : T",
        (("i32", "0"),) * 3,
    ),
    Loop(
        "argmax_f32",
        "f32",
        f"%p = arith.cmpf ogt, %x, %r0 : T; {_INDEX}; "
        "%s0 = arith.select %p, %x, %r0 : T; %s1 = arith.select %p, %j, %r1 : i32",
        (("f32", "-99.0"), ("i32", "0")),
    ),
    Loop("add_i32", "i32", "%t = arith.addi %x, %y : T; " + _STORE.format("%t")),
    Loop("add_i8", "i8", "%t = arith.addi %x, %y : T; " + _STORE.format("%t")),
    Loop(
        "axpy_f32",
        "f32",
        "%p = arith.mulf %k, %x : T; %t = arith.addf %p, %y : T; " + _STORE.format("%t"),
    ),
]
