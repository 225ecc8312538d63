"""When two texts count as one."""
