"""One record of a run, written as JSON and as a page."""
