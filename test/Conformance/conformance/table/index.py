"""The index dialect, with the 64 bits that `index` has by default."""

from functools import partial

from ..elementwise import get_element, make_uniform_row
from ..integers import BINARY_OPS, PREDICATES
from ..rows import Row
from ..types import to_signed

ROWS = [
    make_uniform_row(f"index.{name}", "index", 2, partial(oracle, 64))
    for _, name, oracle in BINARY_OPS
]
for row in ROWS:
    # The syntax of these ops names no type.
    row.body = row.body.removesuffix(": index")

ROWS.append(
    Row(
        "index.cmp",
        ["index", "index"],
        ["i1"] * len(PREDICATES),
        "\n".join(f"%r{i} = index.cmp {name}(%a, %b)" for i, name in enumerate(PREDICATES)),
        lambda a, b: [compare(64, a, b) for compare in PREDICATES.values()],
        variant="each predicate",
    )
)

for narrow in ("i1", "i32", "i64", "i128"):
    for source, result in ((narrow, "index"), ("index", narrow)):
        ROWS += [
            Row(op, [source], [result], f"%r = {op} %a : {source} to {result}", oracle)
            for op, oracle in (
                ("index.casts", partial(to_signed, bits=get_element(source).bits)),
                ("index.castu", int),
            )
        ]

ROWS += [
    Row("index.sizeof", [], ["index"], "%r = index.sizeof", lambda: 64),
    Row("index.constant", [], ["index"], f"%r = index.constant {-(2**40)}", lambda: -(2**40)),
    Row("index.bool.constant", [], ["i1"], "%r = index.bool.constant true", lambda: 1),
    Row(
        "index.ceildivs",
        [],
        ["index"],
        f"%n = index.constant {-(2**63)}\n%m = index.constant 7\n%r = index.ceildivs %n, %m",
        lambda: -(2**63 // 7),
        variant="of constants",
    ),
]
