"""Matrix factorization models, their solvers and their shared scorer."""
