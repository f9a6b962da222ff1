"""What many tasks share, pickled once and unpickled once in each worker."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.runtime.blocks import Block, BlockWriter, random_name

_KEPT = {"work": 4, "model": 16}
_unpacked: dict[str, OrderedDict[str, Any]] = {kind: OrderedDict() for kind in _KEPT}
_lock = threading.RLock()


class Shipment(msgspec.Struct, frozen=True):
    kind: str
    token: str
    block: Block

    def __sizeof__(self) -> int:
        return self.block.size

    def unpack(self) -> Any:
        kept = _unpacked[self.kind]
        with _lock:
            if self.token not in kept:
                try:
                    kept[self.token] = self.block.load()
                except (ImportError, AttributeError) as error:
                    raise JaqlError(
                        f"a worker cannot load the query's Python code: {error}",
                        hint="install the same packages for every worker",
                    ) from None
                if len(kept) > _KEPT[self.kind]:
                    kept.popitem(last=False)
            kept.move_to_end(self.token)
            return kept[self.token]


def pack(kind: str, cargo: Any, folder: str | None) -> Shipment:
    import cloudpickle

    try:
        data = cloudpickle.dumps(cargo, protocol=5)
    except RecursionError:
        raise
    except Exception as error:  # noqa: BLE001 - a user's object may raise anything
        raise JaqlError(
            f"cannot send the query's Python objects to the workers: {error}",
            hint="scheduler='threads' and 'sync' send nothing",
        ) from None
    writer = BlockWriter(folder)
    block = Block(0, len(data), writer.place(data))
    writer.close()
    return Shipment(kind, random_name(), block)
