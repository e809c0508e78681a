"""Measures dartcrane as whole processes on a private Redis, and checks every answer. Needs Linux."""
