"""A write that its route makes in two transactions."""

from app.store import loads


def delete_load(database, load):
    return database.write(loads.delete, load, database.read(loads.scan, load))
