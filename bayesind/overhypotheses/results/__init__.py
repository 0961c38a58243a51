"""What a fit tells its user, under the names of their groups, dimensions and values."""
