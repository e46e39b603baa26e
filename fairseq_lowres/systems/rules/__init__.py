"""Direct rule-based translation."""
