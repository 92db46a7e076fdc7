"""Transactions: drafting a change, committing it, undoing it, and recovery."""
