"""Speed and memory, measured beside other tools. See docs/benchmarks.md."""
