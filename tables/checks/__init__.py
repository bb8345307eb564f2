"""Checks that refuse a table, ask about it or raise a caution."""
