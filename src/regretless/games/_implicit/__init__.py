"""Games too large to write down, known through functions."""

from regretless.games._implicit.oracle import OracleEquilibrium, oracle_nash
from regretless.games._implicit.sampled import sampled_nash

__all__ = ["OracleEquilibrium", "oracle_nash", "sampled_nash"]
