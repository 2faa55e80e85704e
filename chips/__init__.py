"""The bundled chip profiles, one YAML file each."""
