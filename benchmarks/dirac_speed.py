"""CPU per fusion at 300 a class: a whole campaign against simulations that store and fit nothing.

python benchmarks/dirac_speed.py [FUSIONS] [WORKERS]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from dirac_peers import batched_numpy, numpy_with_panels, scikit_learn_loop
from measure import measure
from threadpoolctl import threadpool_limits

from fanfold.methods.score_fusion.scoring_systems import simulate_fusions

SIZE = 300


def microseconds(simulate, count):
    generator = np.random.default_rng(0)
    simulate(100, generator=generator)
    began = time.process_time()
    simulate(count, generator=generator)
    return (time.process_time() - began) / count * 1e6


def simulation_alone(family, count, generator):
    return simulate_fusions(family, SIZE, SIZE, count, generator)


def campaign(settings, workers):
    with tempfile.TemporaryDirectory() as folder:
        config, out = Path(folder, "study.toml"), Path(folder, "out")
        config.write_text(f'kind = "dirac"\n[dirac]\n{settings}')
        command = [sys.executable, "-m", "fanfold", "run", config, "--out", out]
        cost = measure([*command, "--workers", workers])
        print(
            f"{cost.cpu:.1f} CPU s, {cost.wall:.1f} s wall, {cost.peak_bytes / 1e6:.0f} MB in the "
            f"largest process, report {(out / 'report.html').stat().st_size / 1e3:.0f} kB"
        )
        return cost


if __name__ == "__main__":
    fusions = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    workers = sys.argv[2] if len(sys.argv) > 2 else "2"
    threadpool_limits(1)
    for name, simulate, count in (
        ("scikit-learn loop", partial(scikit_learn_loop, size=SIZE), 300),
        ("batched NumPy", partial(batched_numpy, size=SIZE), 40_000),
        ("batched NumPy, with panels", partial(numpy_with_panels, size=SIZE), 40_000),
        ("fanfold's simulation alone", partial(simulation_alone, "gaussian"), 100_000),
        ("the same, EMG", partial(simulation_alone, "emg"), 100_000),
    ):
        print(f"{name:28} {microseconds(simulate, count):8.1f} µs", flush=True)
    print(f"A campaign of {fusions:,} fusions: ", end="")
    cost = campaign(
        f'fusions = {fusions}\nfamilies = ["gaussian"]\ncases_per_class = [{SIZE}]', workers
    )
    print(f"{'the whole command':28} {cost.cpu / fusions * 1e6:8.1f} µs")
    print("The default campaign: ", end="")
    campaign("", workers)
