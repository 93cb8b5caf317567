"""The registers and memory of several waves that execute the same instruction."""

import copy
import zlib

import numpy as np

from .assembly import UnsupportedError
from .numerics import encode, get_mask

WORD = get_mask(32)


class State:
    """A VGPR is an array of shape (wave_count, wave_size), and an SGPR of shape (wave_count, 1)."""

    def __init__(self, generation, wave_size, wave_count, memory):
        self.generation = generation
        self.wave_size = wave_size
        self.wave_indices = np.arange(wave_count)
        self.lane_indices = np.arange(wave_size, dtype=np.uint64)
        self.registers = {}
        self.scratch = {}  # one byte for each lane, by address
        self.memory = memory  # global memory, which all waves share
        self.program_counter = 0
        self.index_mode = None  # the operand of s_set_gpr_idx_on
        self.active_lanes = None  # caches EXEC as Booleans

    def select_waves(self, selection):
        """Returns a copy with only the waves for which `selection` is true."""
        result = copy.copy(self)
        result.wave_indices = self.wave_indices[selection]
        result.registers = {name: bits[selection] for name, bits in self.registers.items()}
        result.scratch = {address: bits[selection] for address, bits in self.scratch.items()}
        result.active_lanes = None
        return result

    def get_shape(self, name):
        is_vector = name[0] in "va" and not name.startswith("vcc")
        return len(self.wave_indices), self.wave_size if is_vector else 1

    def read_register(self, name):
        if name not in self.registers:
            # Arbitrary bits expose code that depends on an undefined register.
            initial = 0 if name in ("null", "scc") else zlib.crc32(name.encode())
            self.registers[name] = np.full(self.get_shape(name), initial, np.uint64)
        return self.registers[name]

    def write_register(self, name, bits, ignore_exec=False):
        shape = self.get_shape(name)
        if shape[1] > 1 and not ignore_exec:
            bits = np.where(self.get_active_lanes(), bits, self.read_register(name))
        if name.startswith("exec"):
            self.active_lanes = None
        if name != "null":
            self.registers[name] = (bits & WORD) + np.zeros(shape, np.uint64)

    def read_bits(self, operand, kind="u", width=32):
        """Returns the registers of `operand`, or its constant as encoded for `kind` and `width`."""
        if operand.registers:
            bits = self.read_register(operand.registers[0])
            if width == 64:
                bits = bits | self.read_register(operand.registers[1]) << np.uint64(32)
            return bits
        try:
            if "." in operand.text:
                float_width = width if kind == "f" else max(width, 32)
                return encode(np.full((1, 1), float(operand.text)), "f", float_width)
            value = int(operand.text, 0)
        except ValueError:
            raise UnsupportedError(f"operand {operand.text}") from None
        if (kind, width) == ("f", 64) and operand.text.startswith("0x") and value < 1 << 32:
            value <<= 32
        return np.full((1, 1), value % (1 << max(width, 32)), np.uint64)

    def write_bits(self, operand, bits, width=32):
        self.write_register(operand.registers[0], bits)
        if width == 64:
            self.write_register(operand.registers[1], bits >> np.uint64(32))

    def read_lane_mask(self, operand):
        bits = self.read_bits(operand, width=self.wave_size)
        return (bits >> self.lane_indices & np.uint64(1)).astype(bool)

    def write_lane_mask(self, operand, lanes):
        """Writes one bit for each lane, and 0 for an inactive lane."""
        bits = (lanes & self.get_active_lanes()).astype(np.uint64) << self.lane_indices
        self.write_bits(operand, bits.sum(axis=1, keepdims=True), self.wave_size)

    def get_active_lanes(self):
        if self.active_lanes is None:
            bits = self.read_register("exec_lo") | self.read_register("exec_hi") << np.uint64(32)
            self.active_lanes = (bits >> self.lane_indices & np.uint64(1)).astype(bool)
        return self.active_lanes
