"""What is known of a node before its search: statistics, constraints and the fit's settings."""
