"""A web page on this machine, on which one person plays the customers and the staff."""
