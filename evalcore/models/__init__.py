"""Every call to a model: chat transports, embeddings and pacing."""
