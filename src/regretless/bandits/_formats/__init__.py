"""Arms, logs and specs, as people write them."""
