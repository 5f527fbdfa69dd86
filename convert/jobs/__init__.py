"""Holds the job behind each command. A job parses options and joins reading, stages and writing."""
