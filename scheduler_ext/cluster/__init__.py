"""Several workers on one store: who holds which hosts, and who may use an address."""
