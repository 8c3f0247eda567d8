"""What every stage stands on: storage, schemas, sessions, manifests and Spark."""
