"""Seeded random faults against a busy service: `python -m tests.chaos`."""
