"""The browser lab. Rooms hold settings and a model, templates draw them, and Panel serves them."""
