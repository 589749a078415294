"""Plan how to spend tokens, from recorded samples."""

from regretless.answers._budget.plan import BudgetPlan
from regretless.answers._budget.proxy import BestOfN, best_of_n, peak_n
from regretless.answers._budget.question import plan_budget

__all__ = ["BestOfN", "BudgetPlan", "best_of_n", "peak_n", "plan_budget"]
