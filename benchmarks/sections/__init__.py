"""The parts of the benchmark. Each has a function `run(options)`, which prints Markdown."""
