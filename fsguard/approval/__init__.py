"""Who answers an ask: handlers, standing answers, sessions and budgets."""
