"""The CPU and GPUs: choosing one, and dividing work among cores and processes."""
