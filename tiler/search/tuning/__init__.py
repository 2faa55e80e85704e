"""Studies with Optuna: one problem, sweeps, whole workloads, and real timings."""
