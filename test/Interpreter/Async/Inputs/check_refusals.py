"""Checks the error of each invalid tensor map argument and unsupported instruction."""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel

KERNEL = """.version 8.8
.target sm_100a
.address_size 64
.visible .entry kernel(.param .align 64 .b8 map[128]) {{
  .shared .align 128 .b8 tile[128];
  .reg .b64 %map;
  mov.b64 %map, map;
  {}
}}
"""
LOAD = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"

# The parameters of a map of int32[4, 6, 8], and their error.
ARGUMENTS = {
    "": "expected either 'box', or im2col's 'channels' and 'pixels'",
    "box=1x1x4,pixels=4": "expected either 'box'",
    "box=1x1x4,box=1x1x4": "the parameter 'box' is given twice",
    "size=4": "the parameter 'size' is unknown; expected one of box, ",
    "box=1x4": "'box' is '1x4'; expected 3 numbers joined by 'x'",
    "box=1x-1x4": "'box' is '1x-1x4'",
    "box=257x1x4": "the box size of dimension 2 from the innermost is 257; expected 1 to 256",
    "box=1x1x2": "a row of the box has 8 bytes; expected a multiple of 16",
    "box=1x1x16,swizzle=32": "a row of the box has 64 bytes, more than the swizzle span of 32",
    "box=1x1x4,swizzle=96": "'swizzle' is '96'; expected 0, 32, 64 or 128",
    "box=1x1x4,fill=nan": "the NaN fill requires a float type, not s32",
    "box=1x1x4,fill=one": "'fill' is 'one'; expected zero or nan",
    "box=1x1x4,type=f16": "'f16' is not a tensor map's 4-byte element type",
    "box=1x1x4,element_strides=1x9x1": "the element stride of dimension 1 from the innermost is 9",
    "box=1x1x4,strides=48x6x1": "the stride of dimension 1 from the innermost is 24 bytes",
    "box=1x1x4,strides=48x8x2": "expected an innermost stride of 1",
    "box=1x1x4,shape=4x0x8": "the size of dimension 1 from the innermost is 0",
    "box=4,shape=1x1x1x1x1x4": "the rank is 6; expected 1 to 5",
    "channels=4,pixels=1025": "the number of pixels is 1025; expected 1 to 1024",
    "channels=4,pixels=1,lower=3,upper=-3": "box of dimension 1 from the innermost is empty",
}
INSTRUCTIONS = {
    f"{LOAD}.im2col::w [tile], [%map, {{0, 0, 0}}], [tile], {{0, 0}};": "'.im2col::w'",
    f"{LOAD}.cta_group::2 [tile], [%map, {{0, 0, 0}}], [tile];": "'.cta_group::2'",
    "cp.async.ca.shared.global [tile], [%map], 2;": "an asynchronous copy of 2 bytes",
    "cp.reduce.async.bulk.global.shared::cta.bulk_group.min.f32 [%map], [tile], 16;": "reduction",
    "tensormap.replace.tile.elemtype.b1024.b32 [%map], 13;": "the value 13 of the tensor map",
    "tensormap.replace.tile.interleave_layout.b1024.b32 [%map], 1;": "field 'interleave_layout'",
    "tensormap.replace.tile.box_dim.b1024.b32 [%map], 5, 1;": "a constant from 0 to 4",
}


def main():
    directory = Path(sys.argv[1])
    directory.mkdir()
    np.save(directory / "tensor.npy", np.zeros((4, 6, 8), np.int32))

    def check_error(parameters, instruction, expected):
        (directory / "kernel.ptx").write_text(KERNEL.format(instruction))
        argument = f"tensormap:{parameters}:{directory}/tensor.npy"
        result = launch_kernel(directory / "kernel.ptx", "--grid=1", "--block=1", argument)
        assert result.exit_status == 2, f"{result.command}\n{result.output}"
        assert expected in result.output.splitlines()[0], f"{result.command}\n{result.output}"

    for parameters, expected in ARGUMENTS.items():
        check_error(parameters, "ret;", expected)
    for instruction, expected in INSTRUCTIONS.items():
        check_error("box=1x1x4", instruction, expected)


if __name__ == "__main__":
    main()
