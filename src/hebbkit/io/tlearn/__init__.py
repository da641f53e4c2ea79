"""The files of tlearn, the simulator of two textbooks on connectionist modelling."""
