"""How long a tiling takes.

`wiring` lowers a phase once, with the prices of `costs` and `memory`. These read the result:

- `cores`, on `blocks`, gives the predicted time, at a cost that does not grow with the problem.
- `events` runs every step. It is the oracle for `cores`, so the two share no scheduling code.
  `tiler explain` draws its timeline from it.
- `bound`, on `sums`, gives a lower bound for whole arrays of tilings, so that few are simulated.
- `estimate` gives a closed formula that is short enough to emit as host code.

`cpp/` holds compiled twins of `pieces`, `blocks`, `bound` and `sums`, with the same results.
`cores` and `tables` call them through `compiled`, and fall back on Python.

`traced` prices the instructions of a dry run with the same costs. The dry run schedules them.
"""
