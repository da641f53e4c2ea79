"""Feature detectors: layers that learn without a teacher."""
