"""The neural system: planning, training, packing and translating."""

ARRAYS_FILE = "model.npz"  # only a Transformer has one
SYMBOLS_FILE = "symbols.json"
