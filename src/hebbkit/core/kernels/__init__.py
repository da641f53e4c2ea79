"""Compiled code shared between models. Kernels take plain, validated arrays."""
