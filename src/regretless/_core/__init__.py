"""What every question shares: results, certificates, errors, the driver and the catalogue."""
