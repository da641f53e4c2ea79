"""How maps develop in the cortex."""
