"""Holding a search still after so many tiles, so that a test can act in the middle of it."""

import threading

import dask

from rotlab.searching import checkpoint


class TileGate:
    """Until it is opened, only the first `count` tiles are searched. `cores` lists all that were."""

    def __init__(self, count):
        self.cores, self._count, self._opened = [], count, threading.Event()
        self._search_tile, checkpoint.search_tile = checkpoint.search_tile, self._pass
        self._one_at_a_time = dask.config.set(num_workers=1)

    def open(self):
        self._opened.set()

    def remove(self):
        self.open()
        checkpoint.search_tile = self._search_tile
        self._one_at_a_time.__exit__(None, None, None)

    def _pass(self, plan, pixels, window, core, demand):
        if len(self.cores) >= self._count:
            self._opened.wait()
        self.cores.append(tuple(core))
        return self._search_tile(plan, pixels, window, core, demand)
