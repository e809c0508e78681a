"""The two games. The solvers trust their input: the schemas have passed it."""
