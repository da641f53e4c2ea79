"""Learning from a teacher: backpropagation and its relatives."""
