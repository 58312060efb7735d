"""The parts of the Gibbs sampler behind `bayes_mf`: each draws its own unknowns, given all the others."""
