"""Times, explains and tunes the user's own kernel, by dry runs of its source."""
