"""The dart game."""
