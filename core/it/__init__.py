"""The IT desk: access, equipment and resets."""
