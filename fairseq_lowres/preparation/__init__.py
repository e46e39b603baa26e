"""From users' files to a binarized corpus."""
