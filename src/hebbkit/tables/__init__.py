"""Tables: their cells, the roles of their columns, and a map that takes them raw."""
