"""Statistics on plain arrays, without Django. Clusters and groups are integer codes from 0."""
