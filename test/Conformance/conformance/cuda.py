"""Runs the PTX that an earlier run of the suite compiled, on an NVIDIA GPU."""

import functools
import struct

from bench.hardware.runner.driver import Device
from gpusafe.runtime import DriverError

from .execute import CommandError, get_output_path

get_device = functools.cache(Device)


def _launch_batch(device, ptx, batch):
    module = device.context.load(ptx)
    arrays = (batch.words, batch.memory)
    addresses = [device.allocate(array.nbytes) for array in arrays]
    parameters = []
    for address, array in zip(addresses, arrays, strict=True):
        device.write(address, array.tobytes())
        parameters += [struct.pack("Q", word) for word in (address, address, 0, len(array), 1)]
    for launch in batch.get_launches():
        function = module.get_function(launch.kernel)
        function.launch((launch.grid_size, 1, 1), launch.block, parameters, launch.shared_bytes)
    device.synchronize()
    buffers = []
    for address, array in zip(addresses, arrays, strict=True):
        buffers.append(bytes(device.read(address, array.nbytes)))
        device.free(address)
    return buffers


def execute_on_gpu(source, batch, level):
    ptx = get_output_path(source, batch.target, level, "asm")
    if not ptx.exists():
        raise CommandError(f"{ptx} is missing; first run the same command without --cuda")
    try:
        return _launch_batch(get_device(), ptx.read_bytes(), batch)
    except DriverError as error:
        # After a kernel's fault, the driver fails every later call of this process.
        raise SystemExit(f"{ptx}: {error}") from None
