"""The data model: types, order, keys, arithmetic, schemas and text."""
