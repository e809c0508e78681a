"""Files in and out. Input of any format is cut into chunks here, and its rows are parsed by the workers."""
