"""What staff do in chat."""
