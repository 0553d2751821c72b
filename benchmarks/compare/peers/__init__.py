"""Each framework, used as its documentation shows, behind the one host."""
