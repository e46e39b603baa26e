"""The openly licensed corpora that `lowres download` fetches."""
