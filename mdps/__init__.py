"""The bundled models and studies."""
