"""`bayes_mf`, and the parts of its Gibbs sampler: each draws its own unknowns, given all the others."""
