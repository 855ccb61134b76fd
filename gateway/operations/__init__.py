"""Running a gateway for years: health, metrics, backups, deletion and service managers."""
