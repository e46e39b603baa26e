"""The statistical and the neural system, combined."""
