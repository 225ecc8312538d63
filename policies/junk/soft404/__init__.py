"""What tells a dead page with status 200 from a real one. `middlewares.soft404` does the asking."""
