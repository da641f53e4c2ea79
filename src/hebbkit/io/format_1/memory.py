"""Associators and attractor memories in format 1."""

from hebbkit.io.format_1.common import Upgrade, value

KINDS: dict[str, Upgrade] = {"damage": value("damage")}
