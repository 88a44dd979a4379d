"""One module for each section that scripts/bench can run."""
