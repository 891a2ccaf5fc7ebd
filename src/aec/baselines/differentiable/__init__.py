"""Differentiable memories: the neural Turing machine and the differentiable neural computer, beside an LSTM."""
