"""Rows for the gpu dialect."""

import math
import operator
from functools import reduce

import numpy as np

from ..rows import AMD, CPUS, GPUS, NVIDIA, HostRow, Row, refuse
from ..types import parse_type, to_signed

_WORKGROUP = "#gpu.address_space<workgroup>"


# IDs and sizes.


def _get_ids(launch):
    width, height, depth = launch.block
    size = launch.subgroup_size
    thread_count = width * height * depth
    rows = [
        (thread % width, thread // width % height, thread // (width * height))
        + (*launch.block, launch.block_index, 1, launch.block_index * width + thread % width)
        + (thread % size, thread // size, size, -(-thread_count // size))
        for thread in range(thread_count)
    ]
    return tuple(zip(*rows, strict=True))


def _create_id_row(block, bound, is_block_known):
    queries = [f"{op} {axis}" for op in ("thread_id", "block_dim") for axis in "xyz"]
    queries += ["block_id x", "grid_dim y", "global_id x", "lane_id"]
    lines = [f"gpu.{query} {bound}" for query in queries]
    subgroup_ops = ["gpu.subgroup_id", "gpu.subgroup_size", "gpu.num_subgroups"]
    lines += [f"{op} {bound} : index" for op in subgroup_ops]
    return Row(
        "gpu.thread_id",
        [],
        ["index"] * len(lines),
        "\n".join(f"%r{index} = {line}" for index, line in enumerate(lines)),
        _get_ids,
        f"in a block of {block} {bound}".rstrip(),
        block=block,
        is_block_known=is_block_known,
        max_cases=2,
        covers=[line.split()[0] for line in lines] + ["gpu.func", "gpu.module", "gpu.return"],
    )


_CLUSTER_OPS = ["gpu.cluster_id", "gpu.cluster_dim", "gpu.cluster_block_id"]
_CLUSTER_OPS.append("gpu.cluster_dim_blocks")
ROWS = [
    _create_id_row((5, 7, 3), "", is_block_known=True),
    _create_id_row((130, 3, 1), f"upper_bound {2**32 + 1}", is_block_known=False),
    Row(
        "gpu.thread_id",
        [],
        ["index"],
        "%r = gpu.thread_id x",
        variant="on a CPU",
        targets=CPUS,
        refusals=refuse("needs a GPU", CPUS),
    ),
    Row(
        "gpu.cluster_id",
        [],
        ["index"] * 4,
        "\n".join(f"%r{index} = {op} y" for index, op in enumerate(_CLUSTER_OPS)),
        lambda _: ([0], [1], [0], [1]),
        block=(1, 1, 1),
        targets=("sm_80", *AMD),
        covers=_CLUSTER_OPS,
        note="On a chip without clusters, each block is a cluster.",
    ),
    HostRow(
        "gpu.cluster_id",
        "func.func @get_ids() -> (index, index, index, index) {\n"
        + "".join(f"%r{index} = {op} y\n" for index, op in enumerate(_CLUSTER_OPS))
        + "return %r0, %r1, %r2, %r3 : index, index, index, index\n}",
        "with clusters",
        is_device_code=True,
        targets=("sm_90",),
        output_pattern=r"(?s)%clusterid\.y.*%nclusterid\.y.*%cluster_ctaid\.y.*%cluster_nctaid\.y",
        covers=_CLUSTER_OPS,
    ),
]


# Exchanges between lanes.

_SOURCE_LANES = {
    "xor": operator.xor,
    "up": operator.sub,
    "down": operator.add,
    "idx": lambda lane, offset: offset,
}


def _read_lanes(launch, values, width, get_source):
    """Returns the value that each lane reads, or else its own, and whether its read is valid."""
    results = []
    for thread in range(len(values)):
        lane = thread % launch.subgroup_size
        source = get_source(lane)
        is_valid = lane < width and 0 <= source < width
        results.append((values[thread - lane + source if is_valid else thread], int(is_valid)))
    return tuple(zip(*results, strict=True))


def _create_shuffle_row(mode, type_name, offset, width=None):
    """A `width` of None is the subgroup size."""
    define_width = f"%width = arith.constant {width} : i32"
    if width is None:
        define_width = """%size = gpu.subgroup_size : index
            %width = arith.index_cast %size : index to i32"""
    return Row(
        "gpu.shuffle",
        [type_name],
        [type_name, "i1"],
        f"""{define_width}
        %offset = arith.constant {offset} : i32
        %read, %r1 = gpu.shuffle {mode} %a, %offset, %width : {type_name}
        %r0 = arith.select %r1, %read, %a : {type_name}""",
        lambda launch, values: _read_lanes(
            launch,
            values,
            width or launch.subgroup_size,
            lambda lane: _SOURCE_LANES[mode](lane, offset),
        ),
        f"{mode} {offset} of {width or 'all'} lanes",
        block=(64, 1, 1),
        max_cases=1,
    )


def _create_rotate_row(type_name, offset, width):
    return Row(
        "gpu.rotate",
        [type_name],
        [type_name, "i1"],
        f"""%read, %r1 = gpu.rotate %a, {offset}, {width} : {type_name}
        %r0 = arith.select %r1, %read, %a : {type_name}""",
        lambda launch, values: _read_lanes(
            launch, values, width, lambda lane: (lane + offset) % width
        ),
        f"by {offset} of {width} lanes",
        block=(64, 1, 1),
        max_cases=1,
    )


def _create_broadcast_row(type_name):
    """Broadcasts from lane 3 to a partial subgroup, and in a branch from the first active lane."""

    def broadcast(launch, values):
        firsts = [thread - thread % launch.subgroup_size for thread in range(len(values))]
        in_branch = [
            values[first + 2] if thread >= first + 2 else values[thread]
            for thread, first in enumerate(firsts)
        ]
        return [values[first + 3] for first in firsts], in_branch

    return Row(
        "gpu.subgroup_broadcast",
        [type_name],
        [type_name] * 2,
        f"""%source = arith.constant 3 : i32
        %r0 = gpu.subgroup_broadcast %a, specific_lane %source : {type_name}
        %lane = gpu.lane_id
        %two = arith.constant 2 : index
        %is_active = arith.cmpi uge, %lane, %two : index
        %r1 = scf.if %is_active -> {type_name} {{
          %first = gpu.subgroup_broadcast %a, first_active_lane : {type_name}
          scf.yield %first : {type_name}
        }} else {{
          scf.yield %a : {type_name}
        }}""",
        broadcast,
        block=(70, 1, 1),
        max_cases=1,
    )


ROWS += [
    _create_shuffle_row("xor", "f32", 17),
    _create_shuffle_row("xor", "f16", 1, 32),
    _create_shuffle_row("up", "i64", 3),
    _create_shuffle_row("up", "i1", 2, 12),
    _create_shuffle_row("down", "i48", 5, 32),
    _create_shuffle_row("down", "vector<3xi16>", 1),
    _create_shuffle_row("idx", "f8E5M2", 9, 16),
    _create_shuffle_row("idx", "vector<2xf64>", 33),
    _create_rotate_row("i32", 5, 32),
    _create_rotate_row("vector<3xi8>", 3, 4),
    *map(_create_broadcast_row, ["index", "i48", "vector<2x3xf16>", "complex<f32>"]),
]


# Reductions.


def _choose_signed(choose, type_name):
    bits = parse_type(type_name).element.bits
    return lambda x, y: choose(x, y, key=lambda value: to_signed(value, bits))


def _choose_float(choose, propagates_nan):
    def combine(x, y):
        if math.isnan(x) or math.isnan(y):
            return math.nan if propagates_nan else y if math.isnan(x) else x
        return choose(x, y, key=lambda value: (value, math.copysign(1, value)))

    return combine


def _get_integer_reductions(type_name):
    return {
        "add": operator.add,
        "mul": operator.mul,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "minui": min,
        "maxui": max,
        "minsi": _choose_signed(min, type_name),
        "maxsi": _choose_signed(max, type_name),
    }


_FLOAT_REDUCTIONS = {
    "add": operator.add,
    "mul": operator.mul,
    "minnumf": _choose_float(min, propagates_nan=False),
    "maxnumf": _choose_float(max, propagates_nan=False),
    "minimumf": _choose_float(min, propagates_nan=True),
    "maximumf": _choose_float(max, propagates_nan=True),
}
# Sums and products of these are exact in any order.
_EXACT_FLOATS = [0.5, -1.0, 1.0, 2.0, -2.0, -0.5]
_ODD_INTEGERS = [1, 3, -5, 2**31 + 1, -1, 77]


def _create_reduction_row(op, type_name, reductions, thread_count, domain, cluster=None):
    """Applies each of `reductions`. `cluster` is a size and a stride."""

    def get_group(launch, thread):
        if op == "all_reduce":
            return 0
        if not cluster:
            return thread // launch.subgroup_size
        return thread // math.prod(cluster), thread % cluster[1]

    def reduce_groups(launch, values):
        groups = [get_group(launch, thread) for thread in range(thread_count)]
        members = {group: [] for group in groups}
        for group, value in zip(groups, values, strict=True):
            members[group].append(value)
        results = tuple(
            [reduce(combine, members[group]) for group in groups] for combine in reductions.values()
        )
        return results if len(results) > 1 else results[0]

    suffix = "cluster(size = {}, stride = {})".format(*cluster) if cluster else ""
    region = "{}" if op == "all_reduce" else ""
    return Row(
        f"gpu.{op}",
        [type_name],
        [type_name] * len(reductions),
        "\n".join(
            f"%r{index if len(reductions) > 1 else ''} = gpu.{op} {kind} %a {suffix}{region}"
            f" : ({type_name}) -> {type_name}"
            for index, kind in enumerate(reductions)
        ),
        reduce_groups,
        f"{', '.join(reductions)} of {thread_count} threads {suffix}".rstrip(),
        [domain],
        block=(thread_count, 1, 1),
        max_cases=2,
    )


_SUM = {"add": operator.add}
_EXTREMA = dict(list(_FLOAT_REDUCTIONS.items())[2:])
ROWS += [
    _create_reduction_row(
        "subgroup_reduce", "i32", _get_integer_reductions("i32"), 70, _ODD_INTEGERS
    ),
    _create_reduction_row("subgroup_reduce", "i8", _get_integer_reductions("i8"), 64, None, (4, 2)),
    _create_reduction_row("subgroup_reduce", "f32", _FLOAT_REDUCTIONS, 70, _EXACT_FLOATS),
    _create_reduction_row(
        "subgroup_reduce", "f16", _EXTREMA, 64, [math.nan, -math.inf, 1.0, -0.0], (2, 1)
    ),
    _create_reduction_row("subgroup_reduce", "vector<3xi16>", _SUM, 70, None),
    _create_reduction_row("all_reduce", "i64", _get_integer_reductions("i64"), 130, _ODD_INTEGERS),
    _create_reduction_row("all_reduce", "f64", _FLOAT_REDUCTIONS, 130, _EXACT_FLOATS),
    _create_reduction_row("all_reduce", "i48", _SUM, 20, None),
    Row(
        "gpu.all_reduce",
        ["i32"],
        ["i32"],
        "%r = func.call @$reduce(%a) : (i32) -> i32",
        lambda _, values: [sum(values) + len(values) - 1] * len(values),
        "with a region, in a callee",
        declarations="""func.func private @$reduce(%value: i32) -> i32 {
          %result = gpu.all_reduce %value {
          ^combine(%x: i32, %y: i32):
            %one = arith.constant 1 : i32
            %sum = arith.addi %x, %y : i32
            %next = arith.addi %sum, %one : i32
            gpu.yield %next : i32
          } : (i32) -> i32
          return %result : i32
        }""",
        block=(10, 10, 1),
        is_block_known=False,
        covers=["gpu.yield"],
    ),
]


# Memory and output.

_DYNAMIC_MEMORY = f"memref<?xi8, {_WORKGROUP}>"
_PADDED_WORDS = "memref<8xi32, strided<[3], offset: 1>, 3>"
_SHARED_WORDS = f"memref<8xi32, {_WORKGROUP}>"
ROWS += [
    Row(
        "gpu.dynamic_shared_memory",
        ["i32", "i32"],
        ["i32", "i32", "index"],
        f"""%zero = arith.constant 0 : index
        %last = arith.constant 7 : index
        %thread = gpu.thread_id x
        %opposite = arith.subi %last, %thread : index
        %bytes = gpu.dynamic_shared_memory : {_DYNAMIC_MEMORY}
        %words = memref.view %bytes[%zero][] : {_DYNAMIC_MEMORY} to {_SHARED_WORDS}
        memref.store %a, %words[%thread] : {_SHARED_WORDS}
        memref.store %b, %static[%thread] : {_SHARED_WORDS}
        gpu.barrier
        %r0 = memref.load %words[%opposite] : {_SHARED_WORDS}
        %r1 = memref.load %static[%opposite] : {_SHARED_WORDS}
        %r2 = memref.dim %bytes, %zero : {_DYNAMIC_MEMORY}""",
        lambda _, first, second: (first[::-1], second[::-1], [48] * 8),
        block=(8, 1, 1),
        attributions=f"workgroup(%static: {_SHARED_WORDS})",
        shared_bytes=48,
        covers=["gpu.barrier"],
    ),
    Row(
        "gpu.func",
        ["i32"],
        ["i32"],
        f"""%zero = arith.constant 0 : index
        %last = arith.constant 7 : index
        %thread = gpu.thread_id x
        %opposite = arith.subi %last, %thread : index
        memref.store %a, %padded[%thread] : {_PADDED_WORDS}
        gpu.barrier
        %loaded = memref.load %padded[%opposite] : {_PADDED_WORDS}
        memref.store %loaded, %own[%zero] : memref<1xi32, 5>
        %r = memref.load %own[%zero] : memref<1xi32, 5>""",
        lambda _, values: values[::-1],
        "with a padded attribution",
        block=(8, 1, 1),
        attributions=f"workgroup(%padded: {_PADDED_WORDS}) private(%own: memref<1xi32, 5>)",
    ),
    HostRow(
        "gpu.printf",
        """gpu.module @device {
          gpu.func @print(%a: i8, %b: index, %c: f16) kernel {
            gpu.printf "%d %lu %f", %a, %b, %c : i8, index, f16
            gpu.return
          }
        }""",
        is_device_code=True,
        note="Each integer is converted to the type that the format reads.",
    ),
    HostRow(
        "gpu.warp_execute_on_lane_0",
        """func.func @run(%lane: index, %value: i32, %output: memref<i32>) {
          gpu.warp_execute_on_lane_0(%lane)[32] {
            memref.store %value, %output[] : memref<i32>
          }
          return
        }""",
        is_device_code=True,
        refusals=refuse("cannot be lowered", GPUS),
    ),
]


# Matrices.


def _get_matrix_type(element, operand="C"):
    return f'!gpu.mma_matrix<16x16x{element}, "{operand}Op">'


def _create_matrix_row(op, element, body, oracle=None, variant="", refusal=None, covers=()):
    """`body` defines %result from the accumulator %c. AMD has no lowering of any matrix op.

    `oracle` takes the accumulator and %scalar, which is 3.
    """
    matrix, memref = _get_matrix_type(element), f"memref<16x16x{element}>"
    body = f"""%i = arith.constant 0 : index
        %scalar = arith.constant {"3" if element[0] == "i" else "3.0"} : {element}
        %c = gpu.subgroup_mma_load_matrix %a[%i, %i] {{leadDimension = 16 : index}}
            : {memref} -> {matrix}
        {body.replace("MATRIX", matrix)}
        gpu.subgroup_mma_store_matrix %result, %a[%i, %i] {{leadDimension = 16 : index}}
            : {matrix}, {memref}"""
    # One row of each op states the refusal on AMD.
    refusals = {} if variant else refuse("cannot be lowered", AMD)
    if refusal:
        refusals |= refuse(refusal, NVIDIA)
    # Products and sums of these small integers are exact.
    elements = [index * index % 11 - 5 for index in range(256)]
    return Row(
        f"gpu.subgroup_mma_{op}",
        [memref],
        [],
        body,
        lambda _, data: data.put(range(256), oracle(data, 3) if oracle else data),
        variant,
        cases=[[elements]],
        block=(32, 1, 1),
        targets=NVIDIA if variant else GPUS,
        refusals=refusals,
        covers=covers,
    )


def _compute_integer_chain(value, k):
    """Applies the kinds of the row on integers to the i32 `value`."""
    quotient = int(-to_signed(value, 32) / k)
    return (quotient + k) * k % 2**32 // k - k


def _apply_elementwise(kinds):
    """Returns ops that apply each of `kinds` in turn. The first is unary."""
    lines = [f"%m0 = gpu.subgroup_mma_elementwise {kinds[0]} %c : (MATRIX) -> MATRIX"]
    lines += [
        f"%m{index + 1} = gpu.subgroup_mma_elementwise {kind} %m{index}, %k"
        " : (MATRIX, MATRIX) -> MATRIX"
        for index, kind in enumerate(kinds[1:])
    ]
    lines[-1] = lines[-1].replace(f"%m{len(kinds) - 1}", "%result")
    return "\n".join(["%k = gpu.subgroup_mma_constant_matrix %scalar : MATRIX", *lines])


_LOAD_FACTORS = "\n".join(
    f"%factor{operand} = gpu.subgroup_mma_load_matrix %a[%i, %i]"
    f" {{leadDimension = 16 : index}} : memref<16x16xf16> -> {_get_matrix_type('f16', operand)}"
    for operand in "AB"
)
ROWS += [
    _create_matrix_row(
        "compute",
        "f16",
        f"""{_LOAD_FACTORS}
        %result = gpu.subgroup_mma_compute %factorA, %factorB, %c
            : {_get_matrix_type("f16", "A")}, {_get_matrix_type("f16", "B")} -> MATRIX""",
        lambda c, _: c @ c + c,
        covers=["gpu.subgroup_mma_load_matrix", "gpu.subgroup_mma_store_matrix"],
    ),
    _create_matrix_row(
        "elementwise",
        "f32",
        _apply_elementwise(["negatef", "minf", "mulf", "subf", "divf", "addf", "maxf"]),
        lambda c, k: np.maximum((np.minimum(-c, k) * k - k) / k + k, k),
        covers=["gpu.subgroup_mma_constant_matrix"],
    ),
    _create_matrix_row(
        "elementwise",
        "i32",
        _apply_elementwise(["negates", "divs", "addi", "muli", "divu", "subi"]),
        np.frompyfunc(_compute_integer_chain, 2, 1),
        "on integers",
    ),
    _create_matrix_row(
        "elementwise", "f32", _apply_elementwise(["extf"]), variant="extf", refusal="of kind 'extf'"
    ),
    _create_matrix_row(
        "insert_thread_local",
        "f32",
        """%element = gpu.subgroup_mma_extract_thread_local %c[%i] : MATRIX -> f32
        %result = gpu.subgroup_mma_insert_thread_local %element, %c[%i] : f32, MATRIX -> MATRIX""",
        refusal="cannot be lowered",
        covers=["gpu.subgroup_mma_extract_thread_local"],
    ),
]


# Host code, which becomes calls of upstream's runtime library.


def _create_host_row(lines, pattern, covers=(), declarations=""):
    """Each of `lines` is an op, whose results are named. `async` adds its token."""
    body, token = ["%token0 = gpu.wait async"], 0
    for line in lines:
        if " async" in line:
            results, _, operation = line.rpartition("= gpu.")
            operation = f"gpu.{operation}" if results else line
            names = f"{results.strip()}, " if results else ""
            operation = operation.replace(" async", f" async [%token{token}]")
            token += 1
            line = f"{names}%token{token} = {operation}"
        body.append(line)
    body = "\n".join(body)
    source = f"""module attributes {{gpu.container_module}} {{
      {declarations}
      func.func @host(%n: index, %value: f32, %values: memref<?xf32>, %indices: memref<?xindex>,
                      %buffer: memref<?xi8>, %device: i32) {{
        {body}
        gpu.wait [%token{token}]
        return
      }}
    }}"""
    ops = ["gpu." + line.split("gpu.")[1].split()[0] for line in lines if "gpu." in line]
    return HostRow(
        ops[0],
        source,
        output_pattern=pattern,
        covers=[*ops[1:], *covers],
        note="Host code, which only the pipelines lower.",
    )


_GRID = "(%x, %y, %z) in (%width = %n, %height = %n, %depth = %n)"
_BLOCK = "(%i, %j, %k) in (%columns = %n, %rows = %n, %layers = %n)"
_SPARSE = "%n, %n, %n, %indices, %indices, %values"
_SPARSE_TYPES = "memref<?xindex>, memref<?xindex>, memref<?xf32>"
ROWS += [
    _create_host_row(
        [
            f"gpu.launch blocks{_GRID} threads{_BLOCK} {{",
            "memref.store %value, %values[%i] : memref<?xf32>",
            "gpu.terminator }",
            "gpu.launch_func @code::@run blocks in (%n, %n, %n) threads in (%n, %n, %n)",
        ],
        r"gpu\.launch_func",
        ["gpu.binary"],
        'gpu.binary @code [#gpu.object<#nvvm.target, "">]',
    ),
    _create_host_row(
        [
            "%copy = gpu.alloc async (%n) : memref<?xf32>",
            "gpu.memset async %copy, %value : memref<?xf32>, f32",
            "gpu.memcpy async %values, %copy : memref<?xf32>, memref<?xf32>",
            "gpu.dealloc async %copy : memref<?xf32>",
            "%unranked = memref.cast %values : memref<?xf32> to memref<*xf32>",
            "gpu.host_register %unranked : memref<*xf32>",
            "gpu.host_unregister %unranked : memref<*xf32>",
            "gpu.set_default_device %device",
        ],
        "mgpuMemcpy",
        ["gpu.wait"],
    ),
    _create_host_row(
        [
            f"%a = gpu.create_csr async {_SPARSE} : {_SPARSE_TYPES}",
            f"%csc = gpu.create_csc async {_SPARSE} : {_SPARSE_TYPES}",
            f"%coo = gpu.create_coo async {_SPARSE} : {_SPARSE_TYPES}",
            f"%bsr = gpu.create_bsr async %n, %n, {_SPARSE} : {_SPARSE_TYPES}",
            "%aos = gpu.create_coo_aos async %n, %n, %n, %indices, %values"
            " : memref<?xindex>, memref<?xf32>",
            "%pruned = gpu.create_2to4_spmat async {NONE} %n, %n, %values : memref<?xf32>",
            "%x = gpu.create_dn_tensor async %values, %n : index into memref<?xf32>",
            "%size0 = gpu.spmv_buffer_size async %a, %x, %x into f32",
            "gpu.spmv async %a, %x, %x, %buffer : memref<?xi8> into f32",
            "%size1 = gpu.spmm_buffer_size async %a, %x, %x : index into f32",
            "gpu.spmm async %a, %x, %x, %buffer : memref<?xi8> into f32",
            "%size2 = gpu.sddmm_buffer_size async %x, %x, %a into f32",
            "gpu.sddmm async %x, %x, %a, %buffer : memref<?xi8> into f32",
            "%plan = gpu.spgemm_create_descr async",
            "%size3 = gpu.spgemm_work_estimation_or_compute async {COMPUTE}"
            " %a, %a, %a, %plan, %n, %buffer : f32 into memref<?xi8>",
            "%rows, %columns, %count = gpu.spmat_get_size async %a",
            f"gpu.set_csr_pointers async %a, %indices, %indices, %values : {_SPARSE_TYPES}",
            "gpu.spgemm_copy async %a, %a, %a, %plan : f32",
            "gpu.spgemm_destroy_descr async %plan",
            "gpu.destroy_dn_tensor async %x",
            "gpu.destroy_sp_mat async %a",
        ],
        "mgpuSpGEMMCopy",
    ),
]
