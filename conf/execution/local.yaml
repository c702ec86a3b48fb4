backend: local
