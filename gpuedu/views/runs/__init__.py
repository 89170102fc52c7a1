"""Pictures of a simulated launch: who touched what, shared memory step by step, and costs."""
