"""Routes events to conversations and handlers, and delivers effects. It holds no business rules."""
