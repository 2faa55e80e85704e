"""Whether a plan computes the right thing."""
