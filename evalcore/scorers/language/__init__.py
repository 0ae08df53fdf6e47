"""Reading English for the metrics that run without a judge."""
