"""Matplotlib pictures of models. Each function draws on `ax`, or a new figure, and returns it."""

from hebbkit.plot.cortex import conditioning, dominance, orientation, settling
from hebbkit.plot.display import summary as summary
from hebbkit.plot.features import fields, path, variance
from hebbkit.plot.maps import cells, clusters, hits, plane, planes, u_matrix
from hebbkit.plot.memory import curve, energy, patterns
from hebbkit.plot.networks import (
    activations,
    architecture,
    cluster_tree,
    errors,
    hinton,
    projection,
)
from hebbkit.plot.weights import weights

__all__ = [
    "activations",
    "architecture",
    "cells",
    "cluster_tree",
    "clusters",
    "conditioning",
    "curve",
    "dominance",
    "energy",
    "errors",
    "fields",
    "hinton",
    "hits",
    "orientation",
    "path",
    "patterns",
    "plane",
    "planes",
    "projection",
    "settling",
    "u_matrix",
    "variance",
    "weights",
]
