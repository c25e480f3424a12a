"""What the rows that time whole commands share: footage, projects, the plain script and the checks."""
