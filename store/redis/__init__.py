"""The store on Redis, for any number of workers. Each call is one run of the Lua files here."""
