"""Searching and scoring with a trained model. Only `torch_network` imports torch."""
