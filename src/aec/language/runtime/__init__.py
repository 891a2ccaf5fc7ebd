"""Running small models on a CPU from their published weights, without torch."""
