"""The calls that list and select GPUs, such as `cuda.gpus`. With no GPU, they find one simulated device."""

from contextlib import AbstractContextManager
from typing import Any

from gpuedu.hardware.cards import CARDS

_CARD = CARDS["h100"]


class Device(AbstractContextManager["Device"]):
    """The simulated device. It reports an H100's limits, which are the ones that the simulator enforces."""

    id = 0
    name = "gpuedu's simulator"
    compute_capability = _CARD.capability
    supports_float16 = supports_bfloat16 = True
    MULTIPROCESSOR_COUNT = _CARD.multiprocessors
    MAX_THREADS_PER_MULTIPROCESSOR = MAX_THREADS_PER_MULTI_PROCESSOR = 32 * _CARD.max_warps
    MAX_THREADS_PER_BLOCK = MAX_BLOCK_DIM_X = MAX_BLOCK_DIM_Y = 1024
    MAX_BLOCK_DIM_Z = 64
    MAX_GRID_DIM_X = 2**31 - 1
    MAX_GRID_DIM_Y = MAX_GRID_DIM_Z = 65535
    MAX_SHARED_MEMORY_PER_BLOCK = 48 * 1024
    MAX_REGISTERS_PER_BLOCK = TOTAL_CONSTANT_MEMORY = 64 * 1024
    WARP_SIZE = 32

    def reset(self) -> None:
        """A simulated device holds nothing that must be given back."""

    def __exit__(self, *error: object) -> None:
        """`with cuda.gpus[0]:` has no other device to go back to."""

    def __repr__(self) -> str:
        return f"<device 0: {self.name}>"


DEVICE = Device()


class Devices(tuple[Device]):
    current = DEVICE


def select_device(device_id: int) -> Device:
    if device_id != 0:
        raise IndexError(
            f"there is no device {device_id}: with no GPU there is only the simulator, which is device 0"
        )
    return DEVICE


def detect() -> bool:
    print(f"Found no GPU. Kernels run on device 0, {DEVICE.name}.")
    return True


CALLS: dict[str, Any] = {
    "gpus": Devices([DEVICE]),
    "list_devices": lambda: Devices([DEVICE]),
    "get_current_device": lambda: DEVICE,
    "select_device": select_device,
    "detect": detect,
    "close": DEVICE.reset,
}
