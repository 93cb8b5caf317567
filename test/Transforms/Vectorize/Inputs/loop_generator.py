"""Generates loops with reductions, selections, branches and stores, and a deterministic result."""

import random

INTEGER_TYPES = ["i8", "i16", "i32", "i32", "i64"]
FLOAT_TYPES = ["f32", "f64"]
ARRAY_COUNT = 3
# The largest constant offset of an access from the iteration's element.
MAX_OFFSET = 2
_INTEGER_OPS = ["addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
_INTEGER_PREDICATES = ["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
_FLOAT_PREDICATES = ["olt", "ole", "ogt", "oge", "olt", "ogt", "ult", "uge"]


def get_bit_width(mlir_type):
    return int(mlir_type[1:])


class RandomLoop:
    """`text` defines `@name(arrays..., results, lower, upper, key)`. Element 0 is for `lower`."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.name = f"loop{seed}"
        self.is_affine = rng.random() < 0.25
        self.induction_type = (
            "index" if self.is_affine else rng.choice(["index", "index", "i32", "i16"])
        )
        self.is_unsigned = not self.is_affine and rng.random() < 0.15
        self.step = rng.choice([1, 1, 1, 1, 3])
        main_type = rng.choice(INTEGER_TYPES + FLOAT_TYPES)
        self.element_types = [
            rng.choice([main_type, main_type, *INTEGER_TYPES[:3], "f32"])
            for _ in range(ARRAY_COUNT)
        ]
        self.is_strided = [rng.random() < 0.1 for _ in range(ARRAY_COUNT)]
        # Each array has this many elements more than the trip count.
        self.max_offsets = [rng.choice([0, 0, 0, MAX_OFFSET]) for _ in range(ARRAY_COUNT)]
        self.lines, self.value_count = [], 0
        self.text = self._generate_function()

    def emit_op(self, text):
        self.value_count += 1
        self.lines.append(f"%v{self.value_count} = {text}")
        return f"%v{self.value_count}"

    def emit_constant(self, value, mlir_type):
        return self.emit_op(
            f"arith.constant {float(value) if mlir_type in FLOAT_TYPES else value} : {mlir_type}"
        )

    def emit_cast(self, value, source_type, mlir_type):
        if source_type == mlir_type:
            return value
        if source_type in FLOAT_TYPES:
            value = self._emit_canonical_nan(value, source_type)
            value = self.emit_op(
                f"arith.bitcast {value} : {source_type} to i{get_bit_width(source_type)}"
            )
            return self.emit_cast(value, f"i{get_bit_width(source_type)}", mlir_type)
        if mlir_type in FLOAT_TYPES:
            return self.emit_op(
                f"arith.sitofp {self.emit_cast(value, source_type, 'i8')} : i8 to {mlir_type}"
            )
        if "index" in (source_type, mlir_type):
            return self.emit_op(f"arith.index_cast {value} : {source_type} to {mlir_type}")
        name = (
            "trunci"
            if get_bit_width(mlir_type) < get_bit_width(source_type)
            else self.rng.choice(["extsi", "extui"])
        )
        return self.emit_op(f"arith.{name} {value} : {source_type} to {mlir_type}")

    def _emit_canonical_nan(self, value, mlir_type):
        """Replaces NaN with a constant, because its payload is unspecified."""
        is_nan = self.emit_op(f"arith.cmpf uno, {value}, {value} : {mlir_type}")
        return self.emit_op(
            f"arith.select {is_nan}, {self.emit_constant(777, mlir_type)}, {value} : {mlir_type}"
        )

    def get_memref_type(self, array):
        layout = ", strided<[?], offset: ?>" if self.is_strided[array] else ""
        return f"memref<?x{self.element_types[array]}{layout}>"

    def emit_access(self, array, stored=None):
        offset = self.rng.randint(0, self.max_offsets[array])
        dialect = "memref"
        if self.rng.random() < 0.07 and not self.branch_depth:
            index = "%zero"
        elif self.is_affine and self.step == 1:
            dialect, index = "affine", f"%i - symbol(%from) + {offset}"
        else:
            index = self.emit_op(
                f"arith.addi %index, {self.emit_constant(offset, 'index')} : index"
            )
        address = f"%a{array}[{index}] : {self.get_memref_type(array)}"
        if not stored:
            return self.emit_op(f"{dialect}.load {address}")
        return self.lines.append(f"{dialect}.store {stored}, {address}")

    def emit_leaf(self, mlir_type):
        sample = self.rng.random()
        if sample < 0.12:
            return self.emit_cast("%i", self.induction_type, mlir_type)
        if sample < 0.2:
            return self.emit_cast("%key", "i64", mlir_type)
        same_type = [
            array for array in range(ARRAY_COUNT) if self.element_types[array] == mlir_type
        ]
        array = self.rng.choice(same_type if same_type and sample < 0.8 else range(ARRAY_COUNT))
        return self.emit_cast(self.emit_access(array), self.element_types[array], mlir_type)

    def emit_condition(self):
        mlir_type = self.rng.choice(self.element_types)
        name, predicates = (
            ("cmpf", _FLOAT_PREDICATES)
            if mlir_type in FLOAT_TYPES
            else ("cmpi", _INTEGER_PREDICATES)
        )
        predicate = self.rng.choice(predicates + ["oeq" if mlir_type in FLOAT_TYPES else "eq"] * 3)
        lhs, rhs = self.emit_leaf(mlir_type), self.emit_leaf(mlir_type)
        return self.emit_op(f"arith.{name} {predicate}, {lhs}, {rhs} : {mlir_type}")

    def emit_choice(self, condition, first, second, mlir_type):
        """Emits a select or an scf.if. The callables `first` and `second` emit its arms."""
        if self.rng.random() < 0.5:
            return self.emit_op(f"arith.select {condition}, {first()}, {second()} : {mlir_type}")
        result = self.emit_op(f"scf.if {condition} -> {mlir_type} {{")
        self.branch_depth += 1
        for arm, end in ((first, "} else {"), (second, "}")):
            value = arm()
            self.lines += [f"scf.yield {value} : {mlir_type}", end]
        self.branch_depth -= 1
        return result

    def emit_value(self, mlir_type):
        sample = self.rng.random()
        if sample < 0.55:
            return self.emit_leaf(mlir_type)
        a, b = self.emit_leaf(mlir_type), self.emit_leaf(mlir_type)
        if sample < 0.65:
            return self.emit_choice(
                self.emit_condition(), lambda: a, lambda: self.emit_leaf(mlir_type), mlir_type
            )
        if mlir_type in FLOAT_TYPES:
            return self.emit_op(f"arith.{self.rng.choice(['addf', 'mulf'])} {a}, {b} : {mlir_type}")
        if sample < 0.9:
            return self.emit_op(f"arith.{self.rng.choice(_INTEGER_OPS)} {a}, {b} : {mlir_type}")
        # Each op traps or yields poison in a lane that does not take the branch.
        name, predicate, limit = self.rng.choice(
            [("divsi", "sgt", 0), ("remui", "ne", 0), ("ceildivui", "ne", 0), ("shli", "ult", 8)]
        )
        is_safe = self.emit_op(
            f"arith.cmpi {predicate}, {b}, {self.emit_constant(limit, mlir_type)} : {mlir_type}"
        )
        result = self.emit_op(f"scf.if {is_safe} -> {mlir_type} {{")
        inner = self.emit_op(f"arith.{name} {a}, {b} : {mlir_type}")
        self.lines.append(
            f"scf.yield {inner} : {mlir_type} }} else {{ scf.yield {a} : {mlir_type} }}"
        )
        return result

    def _emit_reduction_step(self, name, old, mlir_type):
        rng = self.rng
        if name == "mulf":
            signs = f"{self.emit_constant(-1, mlir_type)}, {self.emit_constant(1, mlir_type)}"
            value = self.emit_op(f"arith.select {self.emit_condition()}, {signs} : {mlir_type}")
        else:
            value = self.emit_value(mlir_type)
        flags = ""
        if name in ("addf", "mulf"):
            flags = "fastmath<reassoc>" if rng.random() < 0.9 else ""
        if name in ("addi", "addf") and rng.random() < 0.3:
            name = name.replace("add", "sub")
            # `value - old` negates the sum in each iteration, so it is not a reduction.
            operands = rng.choice([(old, value)] * 6 + [(value, old)])
        else:
            operands = rng.sample([old, value], 2)
        return self.emit_op(f"arith.{name} {', '.join(operands)} {flags} : {mlir_type}")

    def _emit_conditional_update(self, old, mlir_type, update, levels=2):
        """Emits `update(old)` under at most `levels` nested conditions."""
        if not levels or self.rng.random() < 0.6:
            return update(old)
        arms = [
            lambda: self._emit_conditional_update(old, mlir_type, update, levels - 1),
            lambda: old,
        ]
        if self.rng.random() < 0.2:
            arms[1] = lambda: update(old)
        self.rng.shuffle(arms)
        return self.emit_choice(self.emit_condition(), *arms, mlir_type)

    def _emit_compare_select(self, old, payload, mlir_type):
        """Emits a minimum or maximum as a compare and select, which also selects `payload`."""
        rng, value = self.rng, self.emit_value(mlir_type)
        name, predicates = (
            ("cmpf", _FLOAT_PREDICATES)
            if mlir_type in FLOAT_TYPES
            else ("cmpi", _INTEGER_PREDICATES)
        )
        operands = ", ".join(rng.sample([old, value], 2))
        is_better = self.emit_op(f"arith.{name} {rng.choice(predicates)}, {operands} : {mlir_type}")
        direction = rng.choice([1, 1, 1, -1])
        pairs = [([value, old], mlir_type)]
        if payload:
            pairs.append(([self.emit_leaf("i32"), payload], "i32"))
        return [
            self.emit_op(f"arith.select {is_better}, {', '.join(v[::direction])} : {t}")
            for v, t in pairs
        ]

    def _emit_recurrence(self, carried):
        """Appends one or two (name, type, next value, has_free_zero_sign) to `carried`."""
        rng = self.rng
        mlir_type, old = rng.choice([*self.element_types, "i32"]), f"%r{len(carried)}"
        sample, name = rng.random(), ""
        if sample < 0.5:
            floats = ["addf", "addf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf"]
            name = rng.choice(floats if mlir_type in FLOAT_TYPES else ["addi"] * 3 + _INTEGER_OPS)
            new = old
            for _ in range(rng.choice([1, 1, 1, 2])):
                new = self._emit_conditional_update(
                    new,
                    mlir_type,
                    lambda value: self._emit_reduction_step(name, value, mlir_type),
                )
        elif sample < 0.7:
            payload = f"%r{len(carried) + 1}" if rng.random() < 0.6 else None
            new, *others = self._emit_compare_select(old, payload, mlir_type)
            carried += [(old, mlir_type, new, False)] + [(payload, "i32", v, False) for v in others]
            return
        elif sample < 0.92:
            new = self._emit_conditional_update(
                old, mlir_type, lambda _: self.emit_value(mlir_type), 3
            )
        elif sample < 0.96 and mlir_type not in FLOAT_TYPES:
            step = self.emit_constant(rng.randint(-9, 9), mlir_type)
            new = self.emit_op(f"arith.addi {old}, {step} : {mlir_type}")
        else:
            # The condition depends on the recurrence itself, so the loop cannot be vectorized.
            new = self.emit_choice(
                self.emit_cast(old, mlir_type, "i1"),
                lambda: self.emit_leaf(mlir_type),
                lambda: old,
                mlir_type,
            )
        carried.append((old, mlir_type, new, name.endswith("numf")))

    def _emit_store(self, carried):
        array = self.rng.choice([ARRAY_COUNT - 1] * 4 + [0])
        mlir_type, sample = self.element_types[array], self.rng.random()
        stored_values = [
            new
            for _, other, new, has_free_zero_sign in carried
            if other == mlir_type and not has_free_zero_sign
        ]
        if stored_values and sample < 0.3 and mlir_type not in FLOAT_TYPES:
            index = "%zero" if sample < 0.25 else "%index"
            address = f"%a{array}[{index}] : {self.get_memref_type(array)}"
            self.lines.append(f"memref.store {stored_values[0]}, {address}")
            return
        if sample > 0.9 and mlir_type not in FLOAT_TYPES:
            address = f"%a{array}[%zero] : {self.get_memref_type(array)}"
            total = self._emit_reduction_step(
                "addi", self.emit_op(f"memref.load {address}"), mlir_type
            )
            self.lines.append(f"memref.store {total}, {address}")
            return
        is_guarded = self.rng.random() < 0.3
        if is_guarded:
            self.lines.append(f"scf.if {self.emit_condition()} {{")
        self.branch_depth += is_guarded
        # Floats stay small, so that their sums are exact.
        value = (
            self.emit_cast(self.emit_value("i16"), "i16", mlir_type)
            if mlir_type in FLOAT_TYPES
            else self.emit_value(mlir_type)
        )
        self.emit_access(array, value)
        self.branch_depth -= is_guarded
        self.lines += ["}"] * is_guarded

    def _emit_statements(self, carried):
        for _ in range(self.rng.randint(1, 4)):
            (self._emit_store if self.rng.random() < 0.3 else self._emit_recurrence)(carried)

    def _emit_body(self):
        carried, self.branch_depth = [], 0
        if self.step == 1:
            iteration = self.emit_op(f"arith.subi %i, %from : {self.induction_type}")
            index = self.emit_cast(iteration, self.induction_type, "index")
            self.lines.append(f"%index = arith.addi {index}, %zero : index")
        self._emit_statements(carried)
        if self.step != 1:
            carried.append(
                ("%index", "index", self.emit_op("arith.addi %index, %one : index"), False)
            )
        return carried

    def _generate_function(self):
        carried, induction_type = self._emit_body(), self.induction_type
        body, self.lines = self.lines, []
        self.lines += [
            f"%{name} = arith.constant {n} : index" for n, name in enumerate(["zero", "one"])
        ]
        zero, step = (
            self.emit_constant(0, induction_type),
            self.emit_constant(self.step, induction_type),
        )
        for name, bound in (("%from", "%lower"), ("%to", "%upper")):
            cast = self.emit_cast(bound, "i64", induction_type)
            self.lines.append(f"{name} = arith.addi {cast}, {zero} : {induction_type}")
        starts = []
        for name, mlir_type, _, _ in carried:
            start = "%zero" if name == "%index" else self.emit_cast("%key", "i64", mlir_type)
            if mlir_type in FLOAT_TYPES and self.rng.random() < 0.4:
                start = self.emit_op(f"arith.constant -0.0 : {mlir_type}")
                if self.rng.random() < 0.3:
                    start = self.emit_op(f"arith.divf {start}, {start} : {mlir_type}")
            starts.append(f"{name} = {start}")
        types = ", ".join(mlir_type for _, mlir_type, _, _ in carried)
        results = f"%r:{len(carried)} = " if carried else ""
        iter_args = f"iter_args({', '.join(starts)}) -> ({types})" if carried else ""
        if self.is_affine:
            header = f"affine.for %i = %from to %to step {self.step} {iter_args} {{"
        else:
            header = (
                f"scf.for {'unsigned' * self.is_unsigned} %i = %from to %to step {step} {iter_args}"
            )
            header += f" : {induction_type} {{"
        self.lines += [results + header, *body]
        if carried:
            values = ", ".join(new for _, _, new, _ in carried)
            self.lines.append(f"{header.split('.')[0]}.yield {values} : {types}")
        self.lines.append("}")
        for position, (_, mlir_type, _, has_free_zero_sign) in enumerate(carried):
            value = f"%r#{position}"
            if has_free_zero_sign:
                value = self.emit_op(
                    f"arith.addf {value}, {self.emit_constant(0, mlir_type)} : {mlir_type}"
                )
            value, index = (
                self.emit_cast(value, mlir_type, "i64"),
                self.emit_constant(position, "index"),
            )
            self.lines.append(f"memref.store {value}, %results[{index}] : memref<16xi64>")
        arrays = ", ".join(
            f"%a{array}: {self.get_memref_type(array)}" for array in range(ARRAY_COUNT)
        )
        others = "%results: memref<16xi64>, %lower: i64, %upper: i64, %key: i64"
        return "\n".join(
            [f"func.func @{self.name}({arrays}, {others}) {{", *self.lines, "return\n}\n"]
        )
