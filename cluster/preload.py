"""Imported first by the process that local workers are forked from.

The libraries that it goes on to load are never garbage. This keeps the collector from walking them
while they load, and in every worker afterwards.
"""

import gc
import os

gc.disable()
os.register_at_fork(before=gc.freeze, after_in_child=gc.enable)
