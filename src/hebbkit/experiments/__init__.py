"""Experiments on any weighted model: lesions, and curves of recall."""
