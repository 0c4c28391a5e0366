"""The configuration, the plan of each job, and the code that runs one."""
