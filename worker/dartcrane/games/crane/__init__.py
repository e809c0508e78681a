"""The crane game."""
