"""A real SFTP server and an S3 stand-in on loopback. A pytest plugin."""
