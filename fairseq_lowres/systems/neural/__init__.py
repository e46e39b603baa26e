"""The neural system: planning, training, packing and translating."""
