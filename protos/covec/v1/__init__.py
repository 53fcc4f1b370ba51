"""The gRPC contract: embedding.proto, its generated code and its limits."""
