"""The HTTP transport: the queries as JSON, and OpenAI's embeddings API."""
