"""Feature detectors in format 1."""

from hebbkit.io.format_1.common import Upgrade

KINDS: dict[str, Upgrade] = {}
