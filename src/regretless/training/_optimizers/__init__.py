"""Optimisers for large batches, which size each layer's step by the norm of its weights."""
