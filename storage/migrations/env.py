"""Alembic runs this file, inside the transaction that `storage.schema` began."""

from alembic import context

from helpkin.storage.tables import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
