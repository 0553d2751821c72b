"""The database: tables, migrations, and the ports that they serve."""
