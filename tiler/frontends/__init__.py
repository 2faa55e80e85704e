"""Each way to describe a kernel of the user's own."""
