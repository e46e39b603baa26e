"""Optimizers and rate schedules. Importing a module registers its own with fairseq."""
