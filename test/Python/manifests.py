"""Builds manifests, for tests of the runtime that need no compiler."""

from gpusafe import runtime


def describe_memref(name="x", element_type="f32", element_bytes=4, shape=(None,), **overrides):
    return {
        "name": name,
        "kind": "memref",
        "element_type": element_type,
        "element_bytes": element_bytes,
        "shape": list(shape),
        "strides": [None] * (len(shape) - 1) + [1] * bool(shape),
        "offset": 0,
        "identity_layout": True,
        "convention": "descriptor",
        "index_bytes": 8,
        **overrides,
    }


def describe_scalar(type_name, byte_count, kind="scalar"):
    return {"name": "x", "kind": kind, "type": type_name, "bytes": byte_count}


def describe_variant(name, conditions=(), grid=(1, 1, 1), extra_values=(), extra_type="i64"):
    return {
        "name": name,
        "conditions": list(conditions),
        "grid": list(grid),
        "block": [64, 1, 1],
        "extra_arguments": [{"type": extra_type, "value": value} for value in extra_values],
    }


def create_manifest(*parameters, **overrides):
    kernel = {"name": "k", "block_size": [32, 1, 1], "parameters": list(parameters), **overrides}
    return {"version": 1, "target": "sm_90", "kernels": [kernel]}


def create_kernel(*parameters, code="k fast", **overrides):
    return runtime.Module(code, create_manifest(*parameters, **overrides))["k"]
