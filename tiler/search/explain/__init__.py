"""Why a tiling takes the time that it does, and what would shorten it."""
