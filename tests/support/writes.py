"""The writes that a route makes in two transactions."""

from app.store import event_types, loads


def delete_load(database, load):
    return database.write(loads.delete, load, database.read(loads.users_of, load))


def set_event_type(database, name, setting):
    database.write(event_types.put, name, setting, database.read(event_types.users_of, name))
