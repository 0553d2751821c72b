"""Records read from CSV and Excel, and rows written as CSV and JSON lines."""
