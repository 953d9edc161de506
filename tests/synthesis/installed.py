def prepare_installation(installation, server, entries=20, concurrency=4):
    """Pools and the endpoint `scripted`, in an installation that runs in other processes."""
    installation.python(f"from tests.synthesis.pools import fill_pools; fill_pools({entries}, {entries})")
    address = ("--base-url", server.url, "--allow-images", "--concurrency", concurrency)
    installation.run("endpoint", "add", "scripted", "--model", "scripted", *address)
    return ("synthesize", "--client", "scripted", "--therapist", "scripted")
