"""Architectures. Importing a module registers its own with fairseq."""
