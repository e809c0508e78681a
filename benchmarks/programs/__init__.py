"""Programs that the benchmarks time as whole processes: the rivals, and users of our Python client."""
