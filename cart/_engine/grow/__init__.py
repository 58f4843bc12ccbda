"""The order in which nodes grow, and what happens at each one."""
