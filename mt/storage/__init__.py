"""Writing a user's file so that nothing is lost, and checking what mt has stored."""
