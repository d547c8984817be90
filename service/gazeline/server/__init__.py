"""The HTTP transport: it parses, calls the pipeline and returns."""
