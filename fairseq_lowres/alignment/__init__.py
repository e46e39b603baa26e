"""Word alignment and the lexicon, for cleaning, rules, SMT and augmentation alike."""
