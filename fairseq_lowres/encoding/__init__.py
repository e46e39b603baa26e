"""From raw text to a model's tokens and back, without torch."""
