"""Background work: the scheduler that queues jobs, and the worker that runs them."""
