"""The commands, which wire the processes together."""

import atexit
import gc

# Libraries make many objects and little garbage as they load. Searching those for cycles, then and again at exit,
# would add a third of a second to every process. This runs before any of them is imported.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
