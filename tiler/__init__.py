"""Tiling planner and autotuner for Huawei Ascend NPUs."""
