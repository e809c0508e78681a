"""Workbooks. A child process turns a sheet into text, which is then cut and read like any table."""
