"""What happens to a string on either side of the model."""
