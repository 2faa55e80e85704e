"""What everything else reads: expressions, dtypes, chips, kernels and plans."""
