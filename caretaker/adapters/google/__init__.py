"""The store, topics, bucket and job on Google Cloud."""
