"""The methods that the paper compares with, and the differentiable memories."""
