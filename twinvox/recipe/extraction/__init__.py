"""Where a run's embeddings come from. Each class is one answer, with all that the steps need to know of it."""
