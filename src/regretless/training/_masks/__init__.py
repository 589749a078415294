"""Compare sparse masks before training them (Pham et al. 2025)."""
