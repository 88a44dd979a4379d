"""One module for each section of docs/performance.md."""
