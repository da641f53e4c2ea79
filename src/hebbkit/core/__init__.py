"""The pieces that every model is built from."""
