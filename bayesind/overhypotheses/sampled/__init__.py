"""The sampled routes: NUTS for one kind, and Gibbs sampling or enumeration for several."""
