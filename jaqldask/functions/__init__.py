"""The built-in functions: a module a family. Importing a module declares its functions."""
