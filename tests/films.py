"""A small event log with a catalogue, in which each user watches a run of one genre's films."""

from typing import NamedTuple


class Film(NamedTuple):
    title: str
    genre: str


_NAMES = [
    "Amber",
    "Birch",
    "Cedar",
    "Delta",
    "Ember",
    "Fjord",
    "Grove",
    "Heath",
    "Inlet",
    "Jetty",
    "Knoll",
    "Lagoon",
]
FILMS = {
    str(number): Film(name, "Comedy" if number < 6 else "Drama")
    for number, name in enumerate(_NAMES)
} | {"unreleased": Film("Meadow", "Comedy")}
CUT = "3"  # each user's last event is at this time


def write_log(path):
    rows = (
        f"{user},{user % 2 * 6 + (user // 2 + time) % 6},{time}\n"
        for user in range(120)
        for time in range(4)
    )
    path.write_text("user,item,time\n" + "".join(rows))
    return path


def write_catalog(path):
    rows = (f"{id},{film.title},{film.genre}\n" for id, film in FILMS.items())
    path.write_text("item,title,genre\n" + "".join(rows))
    return path
