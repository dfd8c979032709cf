#!/usr/bin/python3
"""Fits the network that turns a VM's signals into headroom, and prints network_weights.h.

Reads every CSV (time,used_mib,max_mib) under FOLDER. Needs numpy and a C compiler.
docs/forecasting.md explains the method.
"""
import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import textwrap
from collections import namedtuple
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SIGNAL_SOURCES = ("signals", "need_stats", "rise_table", "spikes", "periodicity")
WIDTHS = (24, 12)

# The cost of a tick is its slack as a share of the maximum, plus these.
SHORTFALL_PRICE = 45
CHURN_PRICE = 1.0

# The gate and the default policy. The least size is a 512 MiB floor with the barrier's push.
SHRINK_STEP = 0.05
LEAST_SIZE_MIB = 560
MIN_HEADROOM_MIB = 128
MIN_HEADROOM_SHARE = 0.01

# A shortfall is a soft step in log(rise / headroom), which sharpens as the fit goes on.
SOFTNESS = (0.3, 0.1)

# Shortfalls are rare, so spare outputs also learn two quantiles of the rise from every tick.
QUANTILES = np.float32([0.9, 0.99])
QUANTILE_WEIGHTS = np.float32([0.05, 0.2])
START_SHARES = (0.1, 0.01, 0.03)

RUNS, RUN_TICKS, SETTLING_TICKS = 40, 96, 16
START_GROUP = 128  # neighbouring starts of a run that share a priority
LEARNING_RATE, WEIGHT_DECAY, SIGNAL_NOISE = 0.01, 0.08, 0.15

Trace = namedtuple("Trace", "needs maximum_mib")
Ticks = namedtuple("Ticks", "signals needs maximum_mib run_starts")


def read_traces(folder, hold_out, fold):
    """Returns a list of traces for each subfolder."""
    groups = []
    for parent in sorted({path.parent for path in folder.rglob("*.csv")}):
        paths = sorted(parent.glob("*.csv"))
        if hold_out:
            del paths[(hold_out - 1 + fold) % hold_out::hold_out]
        groups.append([read_trace(path) for path in paths])
    if not groups:
        sys.exit(f"{folder}: no CSV files")
    return groups


def read_trace(path):
    try:
        used, maximum = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2), ndmin=2).T
    except ValueError as error:
        sys.exit(f"{path}: {error}")
    if len(used) < 2 * RUN_TICKS or not np.isfinite(used + maximum).all() or maximum[0] <= 0:
        sys.exit(f"{path}: needs {2 * RUN_TICKS} rows of finite sizes and a maximum above 0")
    return Trace(np.clip(used / maximum[0], 0, 1), maximum[0])


def no_load(ticks, group, random):
    return 0


def neighbour_load(ticks, group, random):
    needs = group[random.integers(len(group))].needs
    load = np.roll(needs - np.median(needs), random.integers(ticks))
    return random.uniform(0.3, 1) * np.resize(load, ticks)


def timer_load(ticks, group, random):
    """A short job that repeats, to the tick or after a random delay."""
    period = int(np.exp(random.uniform(np.log(40), np.log(600))))
    delay = random.choice([0, 0, 1, 2, period // 4])
    height = np.exp(random.uniform(np.log(0.05), np.log(0.45)))
    unevenness, duration = random.uniform(0, 0.25), random.integers(1, 5)
    load = np.zeros(ticks)
    start = random.integers(period)
    while start < ticks:
        load[start:start + duration] = height * random.lognormal(0, unevenness)
        start += period + random.integers(-(delay // 2), (delay + 1) // 2 + 1)
    return load


def vary(trace, second_load, group, random):
    """A VM that might have been: started later, of another size, with a second load."""
    needs = trace.needs[random.integers(len(trace.needs) // 3):]
    needs = np.clip(needs + second_load(len(needs), group, random), needs.min() / 2, 1)
    growth = max(needs.max(), np.exp(random.uniform(-0.6, 0.5)))
    return Trace(needs / growth, trace.maximum_mib * growth)


def steadied(trace, random):
    """A large VM in which the trace is a small part, on top of a steady base."""
    part = np.exp(random.uniform(np.log(0.05), np.log(0.5)))
    base = random.uniform(0, 1 - part)
    return Trace(base + part * trace.needs, trace.maximum_mib / part)


def with_variants(groups, random):
    for group in groups:
        for trace in group:
            yield trace
            for second_load in 3 * [no_load, neighbour_load] + 2 * [timer_load]:
                yield vary(trace, second_load, group, random)
            yield steadied(trace, random)


def load_signal_code():
    sources = [ROOT / f"daemon/control/demand/{name}.c" for name in SIGNAL_SOURCES]
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch) / "signals.so"
        subprocess.run([os.environ.get("CC", "cc"), "-std=c23", "-O2", "-shared", "-fPIC",
                        "-I", ROOT / "daemon", "-o", library,
                        ROOT / "tests/prior/describe.c", *sources, "-lm"], check=True)
        return ctypes.CDLL(str(library))


def describe(traces):
    code = load_signal_code()
    floats = np.ctypeslib.ndpointer(np.float32, flags="C")
    code.describe_trace.argtypes = (ctypes.c_size_t, floats, floats)
    needs = np.concatenate([trace.needs for trace in traces], dtype=np.float32)
    signals = np.empty((len(needs), ctypes.c_int.in_dll(code, "signal_count").value), np.float32)
    lengths = [len(trace.needs) for trace in traces]
    run_starts = []
    for end, length in zip(np.cumsum(lengths), lengths):
        code.describe_trace(length, needs[end - length:end], signals[end - length:end])
        run_starts.append(np.arange(end - length, end - RUN_TICKS))
    maximum_mib = np.repeat(np.float32([trace.maximum_mib for trace in traces]), lengths)
    return Ticks(signals, needs, maximum_mib, np.concatenate(run_starts))


def pass_gate(wishes):
    """Returns each tick's size, and the tick whose wish it has been shrinking from."""
    tick = np.arange(RUN_TICKS)
    shrinkage = np.float32(1 - SHRINK_STEP) ** np.float32(tick)
    highest = np.maximum.accumulate(wishes / shrinkage, 1)
    sources = np.maximum.accumulate(np.where(wishes / shrinkage >= highest, tick, 0), 1)
    return highest * shrinkage, sources


def cost_by_size(sizes, needs, next_needs, softness):
    """The derivative of the cost by each tick's size."""
    spare = np.maximum(sizes - needs, 1e-4)
    rises = np.maximum(next_needs - needs, 1e-6)
    short = 1 / (1 + np.exp(np.minimum(np.log(spare / rises) / softness, 30)))
    slope = (sizes > next_needs) - SHORTFALL_PRICE * short * (1 - short) / (softness * spare)
    slope[sizes >= 1] = 0.2  # Above the maximum nothing changes: lead gently back.
    churn = CHURN_PRICE * np.sign(np.diff(sizes))
    slope[:, 1:] += churn
    slope[:, :-1] -= churn
    slope[:, :SETTLING_TICKS] = 0
    return slope


def cost_by_output(outputs, ticks, rows, softness):
    """The derivative of the mean cost by each output of the network."""
    needs, next_needs, maximum_mib = ticks.needs[rows], ticks.needs[rows + 1], ticks.maximum_mib
    headroom = np.exp(np.minimum(outputs[:, 0], 0)).reshape(rows.shape)
    least = np.maximum(needs + np.maximum(MIN_HEADROOM_MIB / maximum_mib[rows], MIN_HEADROOM_SHARE),
                       LEAST_SIZE_MIB / maximum_mib[rows])
    wishes = np.maximum(needs + headroom, least)
    sizes, sources = pass_gate(wishes)

    by_log_size = cost_by_size(sizes, needs, next_needs, softness) * sizes
    sources = sources + RUN_TICKS * np.arange(RUNS)[:, None]
    by_wish = np.bincount(sources.ravel(), by_log_size.ravel(), rows.size).reshape(rows.shape)
    by_wish /= wishes
    by_wish *= (wishes > least) | (by_wish < 0)  # An overruled headroom may still learn to rise.

    log_rises = np.log(np.maximum(next_needs - needs, 0) + 1e-3).reshape(-1, 1)
    by_quantile = QUANTILE_WEIGHTS * ((outputs[:, 1:] > log_rises) - QUANTILES)
    return np.float32(np.c_[(by_wish * headroom).ravel(), by_quantile]) / rows.size


class Layer:
    """Weights with the biases as their last row, and Adam's moments."""

    def __init__(self, inputs, width, random):
        self.table = np.float32(random.normal(0, inputs ** -0.5, (inputs + 1, width)))
        self.table[-1] = 0
        self.mean = np.zeros_like(self.table)
        self.mean_square = np.zeros_like(self.table)

    def apply(self, inputs):
        self.inputs = inputs
        return inputs @ self.table[:-1] + self.table[-1]

    def learn(self, by_output, rate, step):
        gradient = np.vstack([self.inputs.T @ by_output, by_output.sum(0)])
        self.mean += 0.1 * (gradient - self.mean)
        self.mean_square += 0.01 * (gradient ** 2 - self.mean_square)
        spread = np.sqrt(self.mean_square / (1 - 0.99 ** (step + 1))) + 1e-9
        self.table[:-1] *= 1 - rate * WEIGHT_DECAY
        self.table -= rate * self.mean / spread


class RunSampler:
    """Draws most often the runs that last had the largest gradients, as shortfalls are rare."""

    def __init__(self, run_starts, random):
        self.groups = run_starts[:len(run_starts) // START_GROUP * START_GROUP].reshape(
            -1, START_GROUP)
        self.priorities = np.full(len(self.groups), 0.0)
        self.random = random
        self.draws = 0

    def draw(self):
        """Returns each run's rows, and the weights that undo the bias of the draw."""
        if self.draws % 100 == 0:
            self.chances = self.priorities + self.priorities.mean() / 2 + 1e-12
            self.chances /= self.chances.sum()
            self.bounds = np.cumsum(self.chances)[:-1]
        self.draws += 1
        self.drawn = np.searchsorted(self.bounds, self.random.random(RUNS))
        starts = self.groups[self.drawn, self.random.integers(START_GROUP, size=RUNS)]
        weights = np.float32(1 / (len(self.groups) * self.chances[self.drawn]))
        return starts[:, None] + np.arange(RUN_TICKS), np.repeat(weights, RUN_TICKS)[:, None]

    def update(self, slope):
        sizes = np.linalg.norm(slope[:, 0].reshape(RUNS, -1), axis=1)
        self.priorities[self.drawn] += (sizes - self.priorities[self.drawn]) / 2


def train(ticks, steps, random):
    """Returns the three tables, for signals that have been standardised."""
    widths = (ticks.signals.shape[1], *WIDTHS, len(START_SHARES))
    layers = [Layer(inputs, width, random) for inputs, width in zip(widths, widths[1:])]
    layers[-1].table *= 0.1
    layers[-1].table[-1] = np.log(START_SHARES)
    batch = RUNS * RUN_TICKS
    noise = np.float32(random.normal(0, SIGNAL_NOISE, (8 * batch, widths[0])))
    sampler = RunSampler(ticks.run_starts, random)

    for step in range(steps):
        done = step / steps
        rows, weights = sampler.draw()
        values = ticks.signals[rows.ravel()] + noise[random.integers(7 * batch):][:batch]
        for layer in layers[:-1]:
            values = np.maximum(layer.apply(values), 0)
        softness = SOFTNESS[0] * (SOFTNESS[1] / SOFTNESS[0]) ** done
        slope = cost_by_output(layers[-1].apply(values), ticks, rows, softness)
        sampler.update(slope)
        slope *= weights

        rate = LEARNING_RATE * min(1, (step + 1) / 50) * float(0.51 + 0.49 * np.cos(np.pi * done))
        for layer in layers[:0:-1]:
            by_input = slope @ layer.table[:-1].T * (layer.inputs > 0)
            layer.learn(slope, rate, step)
            slope = by_input
        layers[0].learn(slope, rate, step)
    return [layer.table for layer in layers]


def fit(ticks, steps, random):
    """Returns the three tables, for raw signals and with the headroom as the only output."""
    sample = np.float64(ticks.signals[::7])
    mean, deviation = np.float32(sample.mean(0)), np.float32(sample.std(0) + 1e-3)
    ticks.signals[:] -= mean
    ticks.signals[:] /= deviation
    first, second, last = train(ticks, steps, random)
    first[:-1] /= deviation[:, None]
    first[-1] -= mean @ first[:-1]
    return first, second, last[:, :1]


def print_header(tables):
    print("/* Written by tests/prior/fit_prior.py. Do not edit. */\n#pragma once\n")
    print(f"#define FIRST_WIDTH {WIDTHS[0]}\n#define SECOND_WIDTH {WIDTHS[1]}\n")
    print("/* clang-format off */")
    for name, table in zip(("first", "second", "last"), tables):
        numbers = " ".join(f"{weight:.4f}F," for weight in table.ravel())
        print(f"static const float {name}_layer[] = {{")
        print(textwrap.indent(textwrap.fill(numbers, 96), "    "))
        print("};")
    print("/* clang-format on */")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--hold-out", type=int, choices=range(2, 11), metavar="N",
                        help="leave out every Nth file of each subfolder, to test on")
    parser.add_argument("--fold", type=int, default=0, metavar="K",
                        help="shift the files that are left out by K")
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    random = np.random.default_rng(arguments.seed)
    groups = read_traces(arguments.folder, arguments.hold_out, arguments.fold)
    traces = list(with_variants(groups, random))
    print_header(fit(describe(traces), arguments.steps, random))


if __name__ == "__main__":
    main()
