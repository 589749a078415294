"""Zero-sum games held as one public tree, with a vector over private types at each node."""
