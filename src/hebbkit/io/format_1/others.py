"""Supervised and cortical models in format 1."""

from hebbkit.io.format_1.common import Upgrade, model

KINDS: dict[str, Upgrade] = {
    "rescorla-wagner": model("RescorlaWagner", renamed={"_log": "trials_"})
}
