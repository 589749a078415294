"""Few-shot learning with synthetic data (after Nguyen et al. 2025)."""
