"""The store, outbox and traces on the disk of one machine."""
