"""Training criteria. Importing a module registers its own with fairseq."""
