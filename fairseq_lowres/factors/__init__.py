"""Tags on source words: their formats, and the tagger."""
