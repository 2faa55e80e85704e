"""Results, laid out for people and for programs."""
