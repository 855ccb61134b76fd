"""The test kit: strict simulators that the real client libraries reach over loopback."""
