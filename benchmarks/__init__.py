"""Timings of hebbkit beside its peers. Run `make bench`."""
