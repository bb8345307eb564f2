"""Imported first by the process that local workers are forked from.

What is done there is done once for all workers. The libraries that it goes on to load are never
garbage, so the collector is kept from walking them while they load, and in every worker afterwards.
"""

import gc
import os
import sys


def _before_fork() -> None:
    if registry := sys.modules.get("numba.core.registry"):
        registry.cpu_target.target_context.refresh()  # Or each worker does, at its first kernel.
    gc.freeze()


gc.disable()
os.register_at_fork(before=_before_fork, after_in_child=gc.enable)
