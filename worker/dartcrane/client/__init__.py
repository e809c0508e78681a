"""The service as Python programs see it. The command line and the gateway are thin layers over this."""
