"""The rules that a site puts on a list: boost, pin, cap and explore. They move or drop items, and never add one."""
