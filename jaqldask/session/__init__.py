"""The Python interface: sessions, their variables and modules, and notebooks."""
