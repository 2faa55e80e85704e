"""Which tiling is best. Planning starts at `plan.find_plan`."""
