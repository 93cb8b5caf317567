"""Random kernels with collectives under branches and loops, as C or as structured MLIR.

Each takes (y, x, n), like those of portable.h. `x` has 256 elements.
"""

from itertools import count

VARIABLES = ["a", "b", "c"]
ARITH_OPS = {"+": "addi", "*": "muli", "^": "xori", "&": "andi", "/": "divui", "%": "remui"}
PREDICATES = {"<": "ult", ">=": "uge", "==": "eq", "!=": "ne"}


class KernelGenerator:
    """Generates an AST of tuples. An expression is a number, a name or (operator, left, right)."""

    def __init__(self, rng, collectives, has_jumps):
        self.rng, self.collectives, self.has_jumps = rng, collectives, has_jumps
        self.label_ids, self.statement_ids = count(), count()

    def generate_operand(self, loops):
        """Returns a value that is grid-uniform, block-uniform, subgroup-uniform or divergent."""
        return self.rng.choice(
            ["n", "block", ("/", "t", 32), "t", "gid", ("%", "t", 32), ("load", "gid", 0)]
            + [("load", "block", 0), self.rng.choice(VARIABLES), *loops]
        )

    def generate_value(self, loops):
        left = (self.rng.choice("+*^"), self.rng.choice(VARIABLES), self.rng.randrange(1, 9))
        return (self.rng.choice("+^"), left, self.generate_operand(loops))

    def generate_small_value(self, loops):
        total = self.generate_operand(loops)
        if self.rng.random() < 0.4:
            total = ("+", total, self.generate_operand(loops))
        return ("%", total, self.rng.choice([2, 3, 4, 5]))

    def generate_condition(self, loops):
        if self.rng.random() < 0.3:
            return (self.rng.choice(["<", "<", ">="]), self.rng.choice(["gid", "t"]), "n")
        return (self.rng.choice(list(PREDICATES)), self.generate_small_value(loops), 1)

    def generate_block(self, depth, loops, allow_collectives=True):
        return [
            self.generate_statement(depth, loops, allow_collectives)
            for _ in range(self.rng.randint(1, 2))
        ]

    def generate_statement(self, depth, loops, allow_collectives):
        rng, name = self.rng, self.rng.choice(VARIABLES)
        kinds = ["set", "store", "divide"] + [
            "collective",
            "collective",
            "exchange",
        ] * allow_collectives
        kinds += ["if", "if", "else", "for", "while"] * depth * (next(self.statement_ids) < 8)
        kinds += ["jump"] * (self.has_jumps * (1 + len(loops)))
        match kind := rng.choice(kinds):
            case "set" | "store":
                return (kind, name, self.generate_value(loops))
            case "divide":
                divisor = self.generate_small_value(loops)
                body = [("set", name, ("/", self.generate_value(loops), divisor))]
                return (
                    "if",
                    ("!=", divisor, 0),
                    body + self.generate_block(0, loops, allow_collectives),
                    [],
                )
            case "collective":
                return (
                    "collective",
                    name,
                    rng.choice(self.collectives),
                    self.generate_value(loops),
                )
            case "exchange":
                return (
                    kind,
                    name,
                    self.generate_value(loops),
                    ("%", ("+", "t", rng.randrange(64)), 64),
                )
            case "if" | "else":
                arms = [self.generate_block(depth - 1, loops, allow_collectives), []]
                if kind == "else":
                    arms[1] = self.generate_block(
                        depth - 1, loops, allow_collectives and rng.random() < 0.2
                    )
                    rng.shuffle(arms)
                return ("if", self.generate_condition(loops), *arms)
            case "jump":
                jump = rng.choice(["return", *["break", "continue"] * bool(loops)])
                if loops and rng.random() < 0.2:
                    jump = f"goto after_{loops[0]}"
                last = [*self.generate_block(0, [], False), (jump,)]
                return ("if", self.generate_condition(loops), last, [])
        counter = f"k{next(self.label_ids)}"
        start = rng.choice([0, self.generate_small_value(loops)])
        end = ("+", self.generate_small_value(loops), rng.randrange(3))
        body = self.generate_block(depth - 1, [*loops, counter], allow_collectives)
        return (kind, counter, start, end, rng.choice([1, 1, 2]), body)

    def generate_kernel(self):
        return self.generate_block(3, []) + self.generate_block(1, [])


def format_c_expression(node):
    if not isinstance(node, tuple):
        return str(node)
    left, right = map(format_c_expression, node[1:])
    return f"(unsigned)x[{left}]" if node[0] == "load" else f"({left} {node[0]} {right})"


def format_c_statement(node):
    match node:
        case ("set", name, value):
            return f"{name} = {format_c_expression(value)};"
        case ("store", _, value):
            return f"y[gid] = y[gid] * 3u + {format_c_expression(value)};"
        case ("collective", name, call, value):
            return call.format(name, format_c_expression(value)) + ";"
        case ("exchange", name, value, index):
            value, index = map(format_c_expression, (value, index))
            return f"s[t] = {value};\nSYNC();\n{name} += s[{index}];\nSYNC();"
        case ("if", condition, then_body, else_body):
            then_body, else_body = map(format_c_block, (then_body, else_body))
            return f"if ({format_c_expression(condition)}) {then_body} else {else_body}"
        case (kind, k, start, end, step, body):
            start, end = map(format_c_expression, (start, end))
            header = f"for (unsigned {k} = {start}, end = {end}; {k} < end; {k} += {step})"
            if kind == "while":
                header = f"for (unsigned {k} = 0; {k} < {end}; {k} += {step})"
            return f"{header} {format_c_block(body)}\nafter_{k}:;"
    return node[0] + ";"


def format_c_block(nodes):
    return "{\n" + "".join(format_c_statement(node) + "\n" for node in nodes) + "}"


def format_c_kernel(name, nodes):
    return f"""KERNEL({name}) {{
SHARED unsigned s[64];
unsigned t = TID, gid = GID, block = BLOCK, a = t, b = n, c = 1;
s[t] = t;
SYNC();
{format_c_block(nodes)}
y[gid] += a + b * 5 + c * 7;
}}
"""


class MlirWriter:
    """Emits structured MLIR. `names` maps each variable to its current SSA value."""

    BUFFER_TYPE = "memref<64xi32, #gpu.address_space<workgroup>>"
    TYPES = "i32, i32, i32"

    def __init__(self):
        self.lines, self.value_ids = [], count()

    def create_name(self):
        return f"%v{next(self.value_ids)}"

    def emit_op(self, text):
        result = self.create_name()
        self.lines.append(f"{result} = {text}")
        return result

    def emit_index(self, node, names):
        return self.emit_op(f"arith.index_cast {self.emit_expression(node, names)} : i32 to index")

    def emit_expression(self, node, names):
        if not isinstance(node, tuple):
            return names[node] if node in names else self.emit_op(f"arith.constant {node} : i32")
        if node[0] in ("y", "load"):
            array = "y" if node[0] == "y" else "x"
            return self.emit_op(
                f"memref.load %{array}[{self.emit_index(node[1], names)}] : memref<?xi32>"
            )
        left, right = (self.emit_expression(side, names) for side in node[1:])
        name = ARITH_OPS.get(node[0]) or f"cmpi {PREDICATES[node[0]]},"
        return self.emit_op(f"arith.{name} {left}, {right} : i32")

    def emit_region(self, nodes, names):
        """Emits the statements `nodes`, and returns the final SSA values of the variables."""
        names = dict(names)
        for node in nodes:
            self.emit_statement(node, names)
        return ", ".join(names[name] for name in VARIABLES)

    def emit_statement(self, node, names):
        add, result = self.lines.append, self.create_name()
        match node:
            case ("set", name, value):
                names[name] = self.emit_expression(value, names)
                return
            case ("store", _, value):
                total = self.emit_expression(("+", ("*", ("y", "gid"), 3), value), names)
                return add(f"memref.store {total}, %y[%i] : memref<?xi32>")
            case ("collective", name, text, value):
                if text == "gpu.barrier":
                    return add(text)
                names[name] = self.emit_op(text.format(self.emit_expression(value, names)))
                return
            case ("exchange", name, value, index):
                value = self.emit_expression(value, names)
                add(f"memref.store {value}, %s[%t] : {self.BUFFER_TYPE}")
                add("gpu.barrier")
                names[name] = self.emit_op(
                    f"memref.load %s[{self.emit_index(index, names)}] : {self.BUFFER_TYPE}"
                )
                return add("gpu.barrier")
            case ("if", condition, then_body, else_body):
                condition = self.emit_expression(condition, names)
                add(f"{result}:3 = scf.if {condition} -> ({self.TYPES}) {{")
                add(f"scf.yield {self.emit_region(then_body, names)} : {self.TYPES}\n}} else {{")
                add(f"scf.yield {self.emit_region(else_body, names)} : {self.TYPES}\n}}")
            case _:
                self.emit_loop(result, names, *node)
        names.update({name: f"{result}#{number}" for number, name in enumerate(VARIABLES)})

    def emit_loop(self, result, names, kind, k, start, end, step, body):
        add = self.lines.append
        first, stride = self.emit_expression(start, names), self.emit_expression(step, names)
        inner = names | {name: self.create_name() for name in [*VARIABLES, k]}
        carried = ", ".join(f"{inner[name]} = {names[name]}" for name in VARIABLES)
        if kind == "for":
            bounds = f"{inner[k]} = {first} to {self.emit_expression(end, names)} step {stride}"
            add(f"{result}:3 = scf.for {bounds} iter_args({carried}) -> ({self.TYPES}) : i32 {{")
            return add(f"scf.yield {self.emit_region(body, inner)} : {self.TYPES}\n}}")
        types = f"{self.TYPES}, i32"
        add(f"{result}:4 = scf.while ({carried}, {inner[k]} = {first}) : ({types}) -> ({types}) {{")
        forwarded = self.emit_region(body[:-1], inner)
        condition = self.emit_expression(("<", k, end), inner)
        add(f"scf.condition({condition}) {forwarded}, {inner[k]} : {types}\n}} do {{")
        add("^body(" + ", ".join(f"{inner[name]}: i32" for name in [*VARIABLES, k]) + "):")
        next_counter = self.emit_op(f"arith.addi {inner[k]}, {stride} : i32")
        add(f"scf.yield {self.emit_region(body[-1:], inner)}, {next_counter} : {types}\n}}")


def format_mlir_kernel(name, nodes):
    writer = MlirWriter()
    writer.lines += ["%t = gpu.thread_id x", "%i = gpu.global_id x", "%b = gpu.block_id x"]
    indices = {"t": "%t", "gid": "%i", "block": "%b", "n": "%n"}
    names = {
        key: writer.emit_op(f"arith.index_cast {index} : index to i32")
        for key, index in indices.items()
    }
    names |= {"a": names["t"], "b": names["n"], "c": names["gid"]}
    writer.lines += [f"memref.store {names['t']}, %s[%t] : {writer.BUFFER_TYPE}", "gpu.barrier"]
    writer.emit_region(
        [*nodes, ("store", "a", ("+", "a", ("+", ("*", "b", 5), ("*", "c", 7))))], names
    )
    header = f"@{name}(%y: memref<?xi32>, %x: memref<?xi32>, %n: index)"
    body = "\n".join(writer.lines)
    return (
        f"gpu.func {header} workgroup(%s: {writer.BUFFER_TYPE}) kernel {{\n{body}\ngpu.return\n}}\n"
    )
