"""Gathering and scattering the bits of integers, as the x86 instructions PEXT and PDEP do."""

from typing import Any


def extracted(values: Any, masks: Any, bits: int) -> Any:
    """The bits of each value at which its mask is set, packed: 0b1001 at 0b1010 is 0b10.

    Only the lowest `bits` bits of the masks are read.
    """
    result = values & masks & 0
    for bit in reversed(range(bits)):
        taken = masks >> bit & 1
        result = result << taken | values >> bit & taken
    return result


def deposited(values: Any, masks: Any, bits: int) -> Any:
    """Each value's bits, put in turn where its mask is set: 0b10 at 0b1010 is 0b1000."""
    result = values & masks & 0
    for bit in range(bits):
        taken = masks >> bit & 1
        result, values = result | (values & taken) << bit, values >> taken
    return result
