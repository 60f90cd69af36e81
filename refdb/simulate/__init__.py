"""Seeded simulated references with invented names, for the demo, tests and benchmarks."""

from refdb.simulate.simulation import SOURCE, Simulation, write_sintax

__all__ = ["SOURCE", "Simulation", "write_sintax"]
