"""Users' files, turned into the model's records."""
