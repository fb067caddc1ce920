"""Random questions about simulated clicks, answered by Waypost and by DuckDB."""
