"""Languages, normalisation, tokenisation and subwords."""
