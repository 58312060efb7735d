"""How kernels are compiled and cached, and their vector type."""
